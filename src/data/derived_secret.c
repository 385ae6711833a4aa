#include <ctype.h>
#include <string.h>

#include "base/arena.h"
#include "base/ascii.h"
#include "base/buf.h"
#include "base/secret.h"
#include "base/str.h"
#include "data/container.h"
#include "data/derived_secret.h"
#include "data/show.h"
#include "data/value.h"

/* Serializers write these for values that are not text. */
#define CONSTANTS "true false none null"
/* What formats put between a value and its neighbours. */
#define DELIMITERS " \t\"'=:,&<>{}[]/@"
#define ENTITY_SIZE_MAX 8

/* Where in a call's inputs a word occurs. */
enum word_source {
	IN_HARMLESS_TEXT = 1 << 0,
	IN_SECRET = 1 << 1,
};

/* How much of a group of texts is known to be secret. */
struct amount {
	size_t secrets;
	size_t bytes; /* without white space, which filters such as indent change */
};

struct derivation {
	struct arena *arena;
	struct amount given;
	struct amount kept; /* in the texts that the call has made */
	struct value *made; /* a list of those texts */
	struct value *words; /* of the inputs, in lower case, each with its enum word_source */
	struct buf harmless; /* the inputs' text without the secrets */
};

/*
 * Collects the strings that the call created. Older containers are skipped, to keep look-ups cheap.
 */
static void
collect_made(struct value *made, uint32_t generation, struct value *v)
{
	if (v->generation < generation)
		return;
	if (value_is_string(v))
		list_add(made, v);
	if (!value_is_container(v) || !value_descend(v))
		return;
	for (size_t i = 0; i < v->len; i++)
		collect_made(made, generation, v->items[i]);
	value_ascend();
}

static void
visit_scalars(struct derivation *d, const struct value *v,
    void (*visit)(struct derivation *, const struct value *))
{
	if (v == NULL)
		return;
	if (v->kind < VALUE_LIST)
		visit(d, v);
	if (!value_is_container(v) || !value_descend(v))
		return;
	for (size_t i = 0; i < v->len; i++) {
		if (v->kind == VALUE_DICT)
			visit_scalars(d, v->keys[i], visit);
		visit_scalars(d, v->items[i], visit);
	}
	value_ascend();
}

static void
visit_inputs(struct derivation *d, struct call_inputs inputs,
    void (*visit)(struct derivation *, const struct value *))
{
	visit_scalars(d, inputs.subject, visit);
	visit_scalars(d, inputs.positional, visit);
	visit_scalars(d, inputs.keywords, visit);
}

/* As secret_set_cut(), where `*rest` is what is left of the text of `v`. */
static bool
cut_at_secret(const struct value *v, struct str *rest, struct str *before, struct str *secret)
{
	if (!v->is_secret)
		return secret_set_cut(secret_all(), rest, before, secret);
	*before = STR("");
	*secret = *rest;
	*rest = STR("");
	return secret->len > 0;
}

static void
measure(struct amount *amount, const struct value *v)
{
	struct str before;
	struct str secret;

	for (struct str rest = v->str; cut_at_secret(v, &rest, &before, &secret); amount->secrets++)
		for (size_t i = 0; i < secret.len; i++)
			amount->bytes += !isspace((unsigned char)secret.ptr[i]);
}

static void
measure_input(struct derivation *d, const struct value *v)
{
	if (value_is_string(v))
		measure(&d->given, v);
}

static bool
is_wholly_secret(const struct value *v)
{
	struct str rest = value_is_string(v) ? str_trim(v->str) : STR("");
	struct str before;
	struct str secret;

	return rest.len > 0 && cut_at_secret(v, &rest, &before, &secret) && before.len == 0 &&
	    rest.len == 0;
}

/* The size of an escape for punctuation or white space, such as \n, %20 or &amp;. Else 0. */
static size_t
escape_size(struct str s)
{
	if (*s.ptr == '\\')
		return str_only(str_slice(s, 1, 2), "nrt\\") ? 2 : 0;
	if (*s.ptr == '%' && str_only(str_slice(s, 1, 2), "01234567"))
		return str_only(str_slice(s, 2, 3), ASCII_HEX) ? 3 : 0;
	size_t end = *s.ptr == '&' ? str_find(str_slice(s, 0, ENTITY_SIZE_MAX), STR(";")) : 0;

	return end != STR_NOT_FOUND && str_only(str_slice(s, 1, end), ASCII_ALNUM "#") ? end + 1 :
											 0;
}

static bool
is_word_byte(char c)
{
	return isalnum((unsigned char)c) || (unsigned char)c >= 0x80;
}

/* Takes the next run of letters and digits off `*rest`. */
static bool
next_word(struct str *rest, struct str *word)
{
	size_t size = 0;

	while (rest->len > 0 && !is_word_byte(*rest->ptr)) {
		size_t escape = escape_size(*rest);

		*rest = str_from(*rest, MAX_OF(escape, 1));
	}
	while (size < rest->len && is_word_byte(rest->ptr[size]))
		size++;
	*word = str_slice(*rest, 0, size);
	*rest = str_from(*rest, size);
	return size > 0;
}

static void
add_words(struct derivation *d, struct str text, enum word_source source)
{
	for (struct str word; next_word(&text, &word);) {
		const char *key = str_ascii_lower(d->arena, word);
		int64_t sources = dict_int(d->words, key, 0);

		if ((sources & source) == 0)
			dict_set_int(d->words, key, sources | source);
	}
}

static void
read_input(struct derivation *d, const struct value *v)
{
	struct str rest = value_is_string(v) ? v->str : value_show(d->arena, v);
	struct str before;
	struct str secret;

	for (bool more = true; more;) {
		more = cut_at_secret(v, &rest, &before, &secret);
		add_words(d, before, IN_HARMLESS_TEXT);
		add_words(d, secret, IN_SECRET);
		buf_add(&d->harmless, before);
		buf_add_char(&d->harmless, '\0');
	}
}

static int64_t
sources_of(struct derivation *d, struct str word)
{
	return dict_int(d->words, str_ascii_lower(d->arena, word), 0);
}

static void
note_between(const char *start, const char *end)
{
	while (start < end && strchr(DELIMITERS, *start) != NULL)
		start++;
	while (start < end && strchr(DELIMITERS, end[-1]) != NULL)
		end--;
	secret_note((struct str){ start, (size_t)(end - start) });
}

/*
 * Splits the line at the words that occur only in non-secret input. A stretch between two such
 * words is noted as a secret if it has a word that the non-secret input lacks.
 */
static void
note_unexplained(struct derivation *d, struct str line)
{
	const char *start = line.ptr;
	bool is_unexplained = false;

	for (struct str word, rest = line; next_word(&rest, &word);) {
		int64_t sources = sources_of(d, word);

		is_unexplained |= (sources & IN_HARMLESS_TEXT) == 0;
		if (sources != IN_HARMLESS_TEXT)
			continue;
		if (is_unexplained)
			note_between(start, word.ptr);
		start = rest.ptr;
		is_unexplained = false;
	}
	if (is_unexplained)
		note_between(start, line.ptr + line.len);
}

/* The is_secret flag tracks even texts too short to be searched for, as in `pw | list | join`. */
static void
note_whole(struct value *v)
{
	v->is_secret = true;
	secret_note(v->str);
}

static bool
has_only_unexplained_words(struct derivation *d, struct str text)
{
	bool has_word = false;

	for (struct str word; next_word(&text, &word); has_word = true)
		if ((sources_of(d, word) & IN_HARMLESS_TEXT) != 0)
			return false;
	return has_word;
}

static void
note_parts(struct derivation *d, struct value *v)
{
	struct str rest = v->str;
	struct str before;
	struct str secret;

	if (!secret_found_in(v->str) && has_only_unexplained_words(d, v->str)) {
		note_whole(v);
		return;
	}
	for (bool more = true; more;) {
		more = cut_at_secret(v, &rest, &before, &secret);
		for (struct str line; str_next_line(&before, &line);)
			note_unexplained(d, line);
	}
}

static void
derive(struct derivation *d, const struct value *result, struct call_inputs inputs)
{
	const struct value *subject = inputs.subject;

	visit_inputs(d, inputs, measure_input);
	if (d->given.bytes == 0)
		return;
	for (size_t i = 0; i < d->made->len; i++)
		measure(&d->kept, d->made->items[i]);
	/* Every secret is still recognisable in the result, as after `join`: nothing to add. */
	if (d->kept.bytes >= d->given.bytes && d->kept.secrets >= d->given.secrets)
		return;
	if (subject == NULL && inputs.positional != NULL && inputs.positional->len > 0)
		subject = inputs.positional->items[0];
	if (is_wholly_secret(subject)) {
		for (size_t i = 0; i < d->made->len; i++)
			note_whole(d->made->items[i]);
		return;
	}
	d->words = dict_new(d->arena);
	d->harmless = buf_new(d->arena);
	add_words(d, STR(CONSTANTS), IN_HARMLESS_TEXT);
	visit_inputs(d, inputs, read_input);
	/* The result may be a slice of non-secret input that ends in the middle of a word. */
	if (value_is_string(result) &&
	    str_find(buf_str(&d->harmless), result->str) != STR_NOT_FOUND)
		return;
	for (size_t i = 0; i < d->made->len; i++)
		note_parts(d, d->made->items[i]);
}

struct value *
derived_secrets_note(uint32_t generation, struct value *result, struct call_inputs inputs)
{
	if (secret_count() == 0 || result == NULL || result->generation < generation ||
	    value_is_number(result))
		return result;
	struct derivation d = { .arena = arena_new() };

	d.made = list_new(d.arena);
	collect_made(d.made, generation, result);
	if (d.made->len > 0)
		derive(&d, result, inputs);
	arena_free(d.arena);
	return result;
}

bool
derived_secrets_come_from(const char *function)
{
	struct str name = str_of(function);

	return str_starts(name, "cmd.") || str_starts(name, "hashutil.") ||
	    str_starts(name, "shadow.");
}
