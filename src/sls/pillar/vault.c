/* The external pillar vault: the fields of secrets in Vault. */

#include <string.h>

#include "data/container.h"
#include "data/merge.h"
#include "data/show.h"
#include "sls/pillar/external.h"
#include "sls/sdb/sdb.h"

#define PATHS_MAX 1000

struct settings {
	const char *conf;
	const char *nesting_key;
	const char *merge_strategy;
	bool merge_lists;
	bool ignore_missing;
};

static const struct arg_spec settings_spec[] = {
	ARG(struct settings, conf, ARG_TEXT, "path=PATH, with {minion} and {pillar[KEY]}",
	    .required = true, .alias = "path"),
	ARG(struct settings, nesting_key, ARG_TEXT, "the key to put the fields under"),
	ARG(struct settings, merge_strategy, ARG_TEXT, "between the secrets of several paths"),
	ARG(struct settings, merge_lists, ARG_BOOL, "the same for lists"),
	ARG(struct settings, ignore_missing, ARG_BOOL, "a host need not have such a secret"),
	{ 0 },
};

/* A list of what {minion} or {pillar[a][b]} stands for. */
static struct value *
field_values(const struct external_call *c, const struct settings *s, struct str field)
{
	struct str keys = field;

	if (str_is(field, "minion"))
		return strchr(c->host->id, '/') == NULL ?
		    list_of(c->arena, value_text(c->arena, c->host->id)) :
		    err_null(c->err, "an ID with a slash cannot take the place of {minion}");
	if (!str_skip(&keys, "pillar[") || !str_ends(keys, "]"))
		return err_null(c->err,
		    "a path can have {minion} and {pillar[KEY]}, but not {%.*s}", STR_ARG(field));
	struct value *found = value_traverse(
	    c->arena, c->pillar, str_dup(c->arena, str_slice(keys, 0, keys.len - 1)), "][");

	if (!value_given(found) && !s->ignore_missing)
		return err_null(c->err, "there is no {%.*s}", STR_ARG(field));
	return value_is(found, VALUE_DICT) ? dict_keys(c->arena, found) : list_of(c->arena, found);
}

/* Adds a path for each item of each list. What has been filled in is not searched again. */
static int
expand(const struct external_call *c, const struct settings *s, const char *done, struct str rest,
    struct value *paths)
{
	struct str before;
	struct str field;

	if (paths->len >= PATHS_MAX)
		return err_set(c->err, "the path stands for more than %d secrets", PATHS_MAX);
	if (!str_cut(rest, "{", &before, &rest)) {
		list_add(paths, value_printf(c->arena, "%s%.*s", done, STR_ARG(before)));
		return 0;
	}
	if (!str_cut(rest, "}", &field, &rest))
		return err_set(c->err, "the path has a { without a }");
	const struct value *values = field_values(c, s, field);

	for (size_t i = 0; values != NULL && i < values->len; i++)
		if (expand(c, s,
			str_printf(c->arena, "%s%.*s%s", done, STR_ARG(before),
			    value_show_text(c->arena, values->items[i])),
			rest, paths) < 0)
			return -1;
	return values != NULL ? 0 : -1;
}

/* Up to 3006, Salt wants path=PATH among other words. */
static struct str
path_of(const char *conf)
{
	struct str word;

	for (struct str rest = str_of(conf); str_next_word(&rest, &word);)
		if (str_skip(&word, "path="))
			return word;
	return str_trim(str_of(conf));
}

static struct value *
read_all(const struct external_call *c, const struct settings *s, const struct value *paths)
{
	const char *strategy = s->merge_strategy != NULL ?
	    s->merge_strategy :
	    sls_option(c->host, "pillar_source_merging_strategy", "smart");
	bool merge_lists = s->merge_lists || sls_flag(c->host, "pillar_merge_lists");
	struct value *all = dict_new(c->arena);

	for (size_t i = 0; all != NULL && i < paths->len; i++) {
		struct value *secret;
		int exists = sdb_read_vault(
		    c->host->sdb, c->arena, paths->items[i]->str.ptr, &secret, c->err);

		if (exists < 0 || (exists == 0 && !s->ignore_missing))
			return NULL;
		if (exists)
			all = merge_dicts(
			    c->arena, all, dict_get(secret, "data"), strategy, merge_lists, c->err);
	}
	return all;
}

struct value *
vault_pillar(const struct external_call *c)
{
	static const struct signature signature =
	    SIGNATURE("vault", "", settings_spec, struct settings);
	const struct settings *s = external_settings(c, &signature);
	struct value *paths = list_new(c->arena);
	struct value *nested = dict_new(c->arena);

	if (s == NULL || expand(c, s, "", path_of(s->conf), paths) < 0)
		return NULL;
	struct value *fields = read_all(c, s, paths);

	if (fields == NULL || s->nesting_key == NULL)
		return fields;
	dict_set(nested, s->nesting_key, fields);
	return nested;
}
