#include <string.h>

#include "base/ascii.h"
#include "base/buf.h"
#include "base/secret.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/mask.h"
#include "data/show.h"
#include "data/value.h"

/* Programs read results by these keys, so they are not masked even if they contain a secret. */
#define RESULT_KEYS \
	"name changes result comment warnings __id__ __sls__ __run_num__ __state_ran__ " \
	"start_time duration old new before after diff pid retcode stdout stderr return error " \
	"state fun number begun listener ran of changed failed skipped msg rc prepared " \
	"deprecations"
/* The values under these keys of a state's result never come from the state's arguments. */
#define BOOKKEEPING_KEYS "__sls__ __run_num__ start_time duration state fun number"
/* Separates the module, ID, name and function in the key of a state's result. */
#define FIELD_SEPARATOR "_|-"
#define NAME_BYTES ASCII_ALNUM "_.-"

struct masker {
	struct arena *arena;
	const struct secret_set *secrets;
	/* In a state's result: the old values masked in `changes`, to mask in the comment too. */
	struct secret_set *replaced;
};

static struct value *mask(struct masker, struct value *);

static bool
is_key_among(const struct value *key, const char *words)
{
	return key->kind == VALUE_STR && str_among(key->str.ptr, words);
}

/* YAML makes a number of a secret that consists of digits. */
static bool
is_secret_number(struct masker m, const struct value *v)
{
	return (v->kind == VALUE_INT || v->kind == VALUE_BIGINT || v->kind == VALUE_FLOAT) &&
	    str_is(secret_set_mask(m.arena, m.secrets, value_show(m.arena, v)), SECRET_MASK);
}

static bool
holds_secret(struct masker m, const struct value *v)
{
	bool found = false;

	if (!value_is_container(v))
		return value_is_string(v) ? secret_set_found_in(m.secrets, v->str) :
					    is_secret_number(m, v);
	if (!value_descend(v))
		return true;
	for (size_t i = 0; i < v->len && !found; i++)
		found = holds_secret(m, v->items[i]) ||
		    (v->kind == VALUE_DICT && holds_secret(m, v->keys[i]));
	value_ascend();
	return found;
}

/* The first name on a line of a diff, which tells what the line sets: `port` in "+ port = 80". */
static struct value *
subject_of(struct arena *ar, struct str line)
{
	size_t start = 1;

	while (start < line.len && !str_only(str_slice(line, start, start + 1), ASCII_ALNUM))
		start++;
	size_t end = start;

	while (str_only(str_slice(line, end, end + 1), NAME_BYTES))
		end++;
	return value_str(ar, str_slice(line, start, end));
}

/*
 * Maps the subject of each added line to whether it is free of secrets. NULL if no secret is added.
 */
static struct value *
harmless_subjects(struct masker m, struct str diff)
{
	struct value *subjects = dict_new(m.arena);
	bool adds_secret = str_ends(diff, MASK_DIFF_CUT_SHORT);

	for (struct str line; str_next_line(&diff, &line);) {
		if (!str_starts(line, "+"))
			continue;
		struct value *subject = subject_of(m.arena, line);
		bool is_secret = secret_set_found_in(m.secrets, line);

		if (is_secret || dict_find(subjects, subject) == NULL)
			dict_put(subjects, subject, value_bool(!is_secret && subject->str.len > 0));
		adds_secret |= is_secret;
	}
	return adds_secret ? subjects : NULL;
}

/*
 * If a diff adds a secret, any removed line may hold the previous secret, and is hidden. The
 * exception is a line whose replacement has no secret, such as "-port = 80" beside "+port = 81".
 */
static struct str
hide_removed_lines(struct masker m, struct str diff)
{
	const struct value *harmless = harmless_subjects(m, diff);
	struct buf hidden = buf_new(m.arena);
	bool in_hunks = false;

	if (harmless == NULL)
		return diff;
	for (struct str line, rest = diff; str_next_line(&rest, &line);) {
		bool is_header = !in_hunks && str_starts(line, "---") && str_starts(rest, "+++");

		in_hunks |= str_starts(line, "@@");
		if (str_starts(line, "-") && !is_header &&
		    !value_truthy(dict_find(harmless, subject_of(m.arena, line))))
			line = STR("-" SECRET_MASK);
		buf_add(&hidden, line);
		if (rest.len > 0 || str_ends(diff, "\n"))
			buf_add_char(&hidden, '\n');
	}
	return buf_str(&hidden);
}

/*
 * The ID and name in a text such as "file_|-ID_|-NAME_|-managed", or the whole of any other text.
 */
static struct str
maskable_part(struct str text)
{
	size_t first = str_find(text, STR(FIELD_SEPARATOR));

	if (first == STR_NOT_FOUND)
		return text;
	size_t last = str_find_last(text, STR(FIELD_SEPARATOR));
	size_t size = strlen(FIELD_SEPARATOR);
	bool is_state_key = last >= first + size &&
	    str_only(str_slice(text, 0, first), NAME_BYTES) &&
	    str_only(str_from(text, last + size), NAME_BYTES);

	return is_state_key ? str_slice(text, first + size, last) : text;
}

static struct value *
mask_string(struct masker m, struct value *v)
{
	struct str text = v->str;

	if (!secret_set_found_in(m.secrets, text))
		return value_copy(m.arena, v);
	if (str_starts(text, "@@ -") || str_find(text, STR("\n@@ -")) != STR_NOT_FOUND)
		text = hide_removed_lines(m, text);
	struct str part = maskable_part(text);
	size_t start = (size_t)(part.ptr - text.ptr);
	struct buf masked = buf_new(m.arena);

	buf_add(&masked, str_slice(text, 0, start));
	buf_add(&masked, secret_set_mask(m.arena, m.secrets, part));
	buf_add(&masked, str_from(text, start + part.len));
	return (v->kind == VALUE_STR ? value_str : value_bytes)(m.arena, buf_str(&masked));
}

struct value *
mask_distinct_key(struct arena *ar, const struct value *dict, struct value *key)
{
	struct value *distinct = key;

	for (size_t position = dict->len + 1; dict_find(dict, distinct) != NULL; position++) {
		struct str text = value_show(ar, key);
		struct str part = maskable_part(text);
		size_t end = (size_t)(part.ptr - text.ptr) + part.len;

		distinct =
		    value_printf(ar, "%.*s (%zu)%s", (int)end, text.ptr, position, text.ptr + end);
	}
	return distinct;
}

static struct value *
mask_key(struct masker m, const struct value *masked_dict, struct value *key)
{
	return mask_distinct_key(m.arena, masked_dict,
	    is_key_among(key, RESULT_KEYS) ? value_copy(m.arena, key) : mask(m, key));
}

/* Returns `old`, masked wherever `new` has replaced a part of it with a secret. */
static struct value *
hide_replaced(struct masker m, struct value *old, const struct value *new)
{
	if (old->kind <= VALUE_BOOL || (value_is_string(old) && old->str.len == 0) || new == NULL ||
	    !holds_secret(m, new) || value_equal(old, new))
		return old;
	if (!value_is_container(old)) {
		if (m.replaced != NULL)
			mask_add_secrets(m.arena, m.replaced, old, SECRET_MIN);
		return value_text(m.arena, SECRET_MASK);
	}
	struct value *hidden = container_clone(m.arena, old);

	if (!value_descend(old))
		return hidden;
	for (size_t i = 0; i < old->len; i++) {
		const struct value *successor = new;

		/*
		 * List items may have moved, so any new item may be the replacement of an old one.
		 */
		if (old->kind == VALUE_DICT && new->kind == VALUE_DICT)
			successor = dict_find(new, old->keys[i]);
		else if (list_find(new, old->items[i]) != CONTAINER_NOT_FOUND)
			successor = NULL;
		container_replace(hidden, i, hide_replaced(m, old->items[i], successor));
	}
	value_ascend();
	return hidden;
}

static struct value *
mask_member(struct masker m, const struct value *dict, const struct value *key, struct value *item)
{
	if (value_is_text(key, "old"))
		item = hide_replaced(m, item, dict_get(dict, "new"));
	else if (value_is_text(key, "before"))
		item = hide_replaced(m, item, dict_get(dict, "after"));
	else if (value_is_text(key, "diff") && item->kind == VALUE_STR)
		item = value_str(m.arena, hide_removed_lines(m, item->str));
	return mask(m, item);
}

static void
mask_members(struct masker m, struct value *masked, const struct value *dict)
{
	bool is_result = dict_get(dict, "changes") != NULL && dict_get(dict, "comment") != NULL;
	bool is_about_state = is_result || dict_get(dict, "__id__") != NULL;

	if (is_result)
		m.replaced = secret_set_new(m.arena);
	for (size_t i = 0; i < dict->len; i++) {
		struct value *key = dict->keys[i];
		bool stays = is_about_state && is_key_among(key, BOOKKEEPING_KEYS);

		dict_put(masked, mask_key(m, masked, key),
		    stays ? value_copy(m.arena, dict->items[i]) :
			    mask_member(m, dict, key, dict->items[i]));
	}
	if (is_result && dict_text(masked, "comment") != NULL)
		dict_set(masked, "comment",
		    value_str(m.arena,
			secret_set_mask(m.arena, m.replaced, dict_get(masked, "comment")->str)));
}

static struct value *
mask(struct masker m, struct value *v)
{
	if (value_is_string(v))
		return mask_string(m, v);
	if (!value_is_container(v))
		return is_secret_number(m, v) ? value_text(m.arena, SECRET_MASK) :
						value_copy(m.arena, v);
	struct value *masked = container_new(m.arena, v->kind);

	masked->flavor = v->flavor;
	if (!value_descend(v))
		return masked;
	if (v->kind == VALUE_DICT)
		mask_members(m, masked, v);
	for (size_t i = 0; v->kind != VALUE_DICT && i < v->len; i++)
		(v->kind == VALUE_SET ? set_add : list_add)(masked, mask(m, v->items[i]));
	value_ascend();
	return masked;
}

struct value *
value_mask_with(struct arena *ar, const struct secret_set *secrets, struct value *v)
{
	return mask((struct masker){ .arena = ar, .secrets = secrets }, v);
}

struct value *
value_mask(struct arena *ar, struct value *v)
{
	return secret_count() > 0 ? value_mask_with(ar, secret_all(), v) : value_copy(ar, v);
}

bool
value_holds_secret(struct arena *ar, const struct value *v)
{
	return holds_secret((struct masker){ .arena = ar, .secrets = secret_all() }, v);
}

void
mask_add_secrets(struct arena *ar, struct secret_set *set, const struct value *v, size_t shortest)
{
	if (v->kind > VALUE_BOOL && v->kind < VALUE_LIST)
		secret_set_add(set, value_is_string(v) ? v->str : value_show(ar, v), shortest);
	if (!value_is_container(v) || !value_descend(v))
		return;
	for (size_t i = 0; i < v->len; i++)
		mask_add_secrets(ar, set, v->items[i], shortest);
	value_ascend();
}

void
mask_collect_secrets(struct arena *ar, struct value *set, struct str text)
{
	struct str before;
	struct str secret;

	while (secret_set_cut(secret_all(), &text, &before, &secret))
		set_add(set, value_bytes(ar, secret));
}
