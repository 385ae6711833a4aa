#include <string.h>

#include "base/arena.h"
#include "base/ascii.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/secret.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"
#include "sls/pillar/secrets.h"

/* Shorter values under such keys tend to be settings, as in `password_auth: optional`. */
#define PLAIN_SECRET_MIN 8
#define SHORT_SECRET_MIN 3

static size_t shortest = PLAIN_SECRET_MIN;

/* A token may start with a slash too, so only the usual places count as paths. */
static const char *const path_starts[] = { "salt://", "/etc/", "/home/", "/opt/", "/root/", "/run/",
	"/srv/", "/tmp/", "/usr/", "/var/" };

/* How a key matches secret_pillar. */
enum match {
	MATCH_NONE,
	MATCH_WITHIN, /* token_file, token_ttl: it may be a setting about a secret */
	MATCH_AT_END, /* api_token: it names the secret itself */
};

struct search {
	struct arena *arena;
	struct words patterns; /* in lower case */
	bool only_looks; /* it notes nothing */
	bool has_found;
	struct value *verdicts; /* the enum match of each key; a large pillar repeats its keys */
};

static struct search
start_search(const struct value *opts)
{
	struct arena *ar = arena_new();
	struct search s = { .arena = ar, .patterns = words_new(ar), .verdicts = dict_new(ar) };
	struct value *setting = dict_get(opts, "secret_pillar");
	struct err ignored;

	if (!value_given(setting))
		setting = yaml_load(ar, STR(SECRET_PILLAR_DEFAULT), NULL, &ignored);
	setting = list_of(ar, setting);
	for (size_t i = 0; i < setting->len; i++)
		words_add(&s.patterns, str_ascii_lower(ar, value_show(ar, setting->items[i])));
	return s;
}

static enum match
match_pattern(struct arena *ar, const char *pattern, const char *name)
{
	struct str stem = str_of(pattern);

	if (!str_glob(pattern, name))
		return MATCH_NONE;
	stem.len -= stem.len > 1 && str_ends(stem, "*");
	return str_glob(str_dup(ar, stem), name) ? MATCH_AT_END : MATCH_WITHIN;
}

static enum match
match_key(struct search *s, struct value *key)
{
	const struct value *verdict = dict_find(s->verdicts, key);
	enum match best = MATCH_NONE;

	if (verdict != NULL)
		return (enum match)verdict->integer;
	const char *name = str_ascii_lower(s->arena, value_show(s->arena, key));

	for (size_t i = 0; i < s->patterns.len; i++) {
		enum match match = match_pattern(s->arena, s->patterns.items[i], name);

		best = MAX_OF(best, match);
	}
	dict_put(s->verdicts, key, value_int(s->arena, best));
	return best;
}

static bool
is_path(struct str text)
{
	for (size_t i = 0; i < COUNT_OF(path_starts); i++)
		if (str_starts(text, path_starts[i]))
			return str_only(str_from(text, strlen(path_starts[i])), ASCII_ALNUM "/._-");
	return false;
}

/* A path or a number is a secret only if its own key says that it is one. */
static bool
is_secret(const struct value *v, enum match match)
{
	if (value_is_string(v))
		return match == MATCH_AT_END || (match == MATCH_WITHIN && !is_path(v->str));
	return match == MATCH_AT_END && (v->kind == VALUE_INT || v->kind == VALUE_BIGINT);
}

static void
note_below(struct search *s, const struct value *v, enum match match)
{
	s->has_found |= is_secret(v, match);
	if (is_secret(v, match) && !s->only_looks)
		secret_set_add(
		    secret_all(), value_is_string(v) ? v->str : value_show(s->arena, v), shortest);
	if (!value_is_container(v) || !value_descend(v))
		return;
	for (size_t i = 0; i < v->len; i++) {
		enum match own = v->kind == VALUE_DICT ? match_key(s, v->keys[i]) : match;

		if (own == MATCH_NONE && match != MATCH_NONE)
			own = MATCH_WITHIN;
		note_below(s, v->items[i], own);
	}
	value_ascend();
}

void
pillar_count_short_secrets(void)
{
	shortest = SHORT_SECRET_MIN;
}

void
pillar_note_secrets(const struct value *opts, const struct value *pillar)
{
	if (!value_truthy(pillar))
		return;
	struct search s = start_search(opts);

	note_below(&s, pillar, MATCH_NONE);
	arena_free(s.arena);
}

struct value *
pillar_secret_keys(struct arena *ar, const struct value *opts, const struct value *dict)
{
	struct search s = start_search(opts);
	struct value *keys = container_new(ar, VALUE_SET);

	s.only_looks = true;
	for (size_t i = 0; i < dict->len; i++) {
		s.has_found = false;
		note_below(&s, dict->items[i], match_key(&s, dict->keys[i]));
		if (s.has_found)
			set_add(keys, dict->keys[i]);
	}
	arena_free(s.arena);
	return keys;
}

/* The name at the end of the text before a colon, without its quotes. */
static struct str
last_name(struct str text)
{
	while (str_ends(text, "\"") || str_ends(text, "'") || str_ends(text, " "))
		text.len--;
	size_t start = text.len;

	while (start > 0 && str_only(str_slice(text, start - 1, start), ASCII_ALNUM "_.-"))
		start--;
	return str_from(text, start);
}

void
pillar_note_quoted_secrets(const struct value *opts, struct str error)
{
	struct search s = start_search(opts);

	for (struct str line, before; str_next_line(&error, &line);) {
		/* An expression is not yet a secret, and is what the reader needs to see. */
		if (!str_starts(line, ERR_EXCERPT_INDENT) ||
		    str_find(line, STR("{{")) != STR_NOT_FOUND)
			continue;
		while (str_cut(line, ":", &before, &line))
			if (match_key(&s, value_str(s.arena, last_name(before))) != MATCH_NONE)
				secret_set_add(secret_all(), line, shortest);
	}
	arena_free(s.arena);
}
