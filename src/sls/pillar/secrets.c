#include "base/arena.h"
#include "base/ascii.h"
#include "base/err.h"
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

struct search {
	struct arena *arena;
	struct words patterns; /* in lower case */
	struct value *verdicts; /* whether each key matches; a large pillar repeats its keys */
};

static struct search
start_search(const struct value *opts)
{
	struct arena *ar = arena_new();
	struct search s = { ar, words_new(ar), dict_new(ar) };
	struct value *setting = dict_get(opts, "secret_pillar");
	struct err ignored;

	if (!value_given(setting))
		setting = yaml_load(ar, STR(SECRET_PILLAR_DEFAULT), NULL, &ignored);
	setting = list_of(ar, setting);
	for (size_t i = 0; i < setting->len; i++)
		words_add(&s.patterns, str_ascii_lower(ar, value_show(ar, setting->items[i])));
	return s;
}

static bool
is_secret_key(struct search *s, struct value *key)
{
	const struct value *verdict = dict_find(s->verdicts, key);
	bool matches = false;

	if (verdict != NULL)
		return verdict->boolean;
	const char *name = str_ascii_lower(s->arena, value_show(s->arena, key));

	for (size_t i = 0; i < s->patterns.len && !matches; i++)
		matches = str_glob(s->patterns.items[i], name);
	dict_put(s->verdicts, key, value_bool(matches));
	return matches;
}

static void
note_below(struct search *s, const struct value *v, bool is_secret)
{
	if (is_secret && value_is_string(v))
		secret_set_add(secret_all(), v->str, PLAIN_SECRET_MIN);
	if (!value_is_container(v) || !value_descend(v))
		return;
	for (size_t i = 0; i < v->len; i++)
		note_below(s, v->items[i],
		    is_secret || (v->kind == VALUE_DICT && is_secret_key(s, v->keys[i])));
	value_ascend();
}

void
pillar_note_secrets(const struct value *opts, const struct value *pillar)
{
	if (!value_truthy(pillar))
		return;
	struct search s = start_search(opts);

	note_below(&s, pillar, false);
	arena_free(s.arena);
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
			if (is_secret_key(&s, value_str(s.arena, last_name(before))))
				secret_set_add(secret_all(), line, PLAIN_SECRET_MIN);
	}
	arena_free(s.arena);
}
