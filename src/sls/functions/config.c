/*
 * The module `config`, which looks in the settings, the grains, the pillar and the pillar's key
 * `master`, in that order.
 */

#include <string.h>

#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/merge.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/functions/functions.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/host/settings.h"
#include "sls/host/variables.h"
#include "sls/sdb/sdb.h"

enum layer {
	LAYER_OPTS,
	LAYER_GRAINS,
	LAYER_PILLAR,
	LAYER_MASTER,
	LAYER_BUILT_IN,
	LAYER_COUNT,
};

struct config_args {
	struct value *key;
	struct value *fallback;
	const char *delimiter;
	const char *merge;
	bool omit[LAYER_COUNT];
	bool omit_all;
	bool with_variables;
	bool wildcard;
};

#define OMIT_ROW(word, layer, what) \
	ARG_NAMED(word, struct config_args, omit[layer], ARG_BOOL, "skip " what)
#define OMIT_OPTS_ROW OMIT_ROW("omit_opts", LAYER_OPTS, "the settings")
#define OMIT_GRAINS_ROW OMIT_ROW("omit_grains", LAYER_GRAINS, "the grains")
#define OMIT_PILLAR_ROW OMIT_ROW("omit_pillar", LAYER_PILLAR, "the pillar")
#define OMIT_MASTER_ROW OMIT_ROW("omit_master", LAYER_MASTER, "the pillar's key 'master'")

/* A layer as a dict, with any slow grain that `a->key` needs. Empty if the layer is omitted. */
static struct value *
layer_data(struct sls_call *c, const struct config_args *a, enum layer layer)
{
	struct value *data = dict_new(c->arena);

	if (layer == LAYER_BUILT_IN) {
		dict_set_text(data, "aliases.file", "/etc/aliases");
		dict_set_text(data, "hosts.file", "/etc/hosts");
		return data;
	}
	if (a->omit[layer] || a->omit_all)
		return data;
	if (layer == LAYER_OPTS)
		return a->with_variables ? variables_with_settings(c->arena, c->host->opts) :
					   c->host->opts;
	if (layer == LAYER_GRAINS)
		return sls_grains(
		    c->host, a->wildcard ? NULL : value_show_text(c->arena, a->key), c->err);

	struct value *pillar = sls_pillar(c->host, c->err);
	if (pillar == NULL || layer == LAYER_PILLAR)
		return pillar;
	return value_is(dict_get(pillar, "master"), VALUE_DICT) ? dict_get(pillar, "master") : data;
}

/*
 * Whoever can put a reference into a value can read any secret of the master's. So one that is in
 * none of the `own` ones counts only if the host has neither asked for it nor could have written
 * it.
 */
static int
check_reference(struct sls_call *c, const struct value *own, const struct value *reference)
{
	const struct sls_host *h = c->host;

	if (h->local || list_find(own, reference) != CONTAINER_NOT_FOUND)
		return 0;
	if (c->caller == CALLER_HOST)
		return err_set(
		    c->err, "a host can follow %s only from a setting", reference->str.ptr);
	if (strstr(value_repr(c->arena, h->facts.grains), SDB_SCHEME) != NULL)
		return err_set(c->err,
		    "%s is not followed, since the host's grains hold a reference",
		    reference->str.ptr);
	return 0;
}

/* `settings` is a dict of those that the call has read. */
static struct value *
resolve_all(struct sls_call *c, const char *name, struct value *settings, struct value *found)
{
	const struct value *references = sdb_references(c->arena, found);

	if (references->len == 0)
		return found;
	const struct value *own = sdb_references(c->arena, settings);

	for (size_t i = 0; c->caller == CALLER_HOST && i < settings->len; i++)
		if (sls_settings_check_grant(c->host, c->arena,
			value_show_text(c->arena, settings->keys[i]), c->err) < 0)
			return NULL;
	for (size_t i = 0; i < references->len; i++)
		if (check_reference(c, own, references->items[i]) < 0)
			return NULL;
	return sdb_resolve(c->host->sdb, c->arena, name, found, c->err);
}

/*
 * Passes what was found through sdb. As in Salt, a setting counts at any depth, and a value from
 * the grains or the pillar only if it is a reference itself.
 */
static struct value *
resolved(struct sls_call *c, const struct config_args *a, struct value *found)
{
	const char *path = value_show_text(c->arena, a->key);
	struct value *settings = dict_new(c->arena);
	struct str start = str_of(path);
	struct str rest;

	if (a->delimiter != NULL)
		str_cut(start, a->delimiter, &start, &rest);
	const char *name = str_dup(c->arena, start);
	struct value *setting = dict_get(layer_data(c, a, LAYER_OPTS), name);

	if (setting != NULL)
		dict_set(settings, name, setting);
	bool is_setting = setting != NULL && dict_get(c->host->opts, name) != NULL;

	return is_setting || found->kind == VALUE_STR ? resolve_all(c, path, settings, found) :
							found;
}

static const struct arg_spec get_spec[] = {
	ARG(struct config_args, key, ARG_ANY, "a path such as app:port", .required = true),
	ARG_NAMED(
	    "default", struct config_args, fallback, ARG_ANY, "if it is missing", .fallback = "''"),
	ARG(struct config_args, delimiter, ARG_TEXT, "between the parts of the path",
	    .fallback = ":"),
	ARG(struct config_args, merge, ARG_TEXT, "combine all sources: recurse or overwrite"),
	OMIT_OPTS_ROW,
	OMIT_PILLAR_ROW,
	OMIT_MASTER_ROW,
	OMIT_GRAINS_ROW,
	{ 0 },
};

static struct value *
merged_layers(struct sls_call *c, const struct config_args *a)
{
	struct value *all = dict_new(c->arena);

	for (int layer = LAYER_COUNT - 1; layer >= 0; layer--) {
		struct value *data = layer_data(c, a, (enum layer)layer);

		if (data == NULL)
			return NULL;
		if (strcmp(a->merge, "overwrite") == 0)
			dict_extend(all, data);
		else
			merge_update(c->arena, all, value_copy(c->arena, data),
			    sls_flag(c->host, "pillar_merge_lists"));
	}
	return all;
}

static struct value *
config_get(struct sls_call *c, const void *args)
{
	struct config_args asked = *(const struct config_args *)args;
	const struct config_args *a = &asked;
	int layers = a->merge != NULL ? 1 : LAYER_COUNT;

	asked.with_variables = true;
	for (int layer = 0; layer < layers; layer++) {
		struct value *data =
		    a->merge != NULL ? merged_layers(c, a) : layer_data(c, a, (enum layer)layer);

		if (data == NULL)
			return NULL;
		struct value *found = value_traverse_by(c->arena, data, a->key, a->delimiter);
		if (found != NULL)
			return resolved(c, a, found);
	}
	return a->fallback;
}

static const struct arg_spec option_spec[] = {
	ARG_NAMED("value", struct config_args, key, ARG_ANY, "a top-level name", .required = true),
	ARG_NAMED("default", struct config_args, fallback, ARG_ANY, "if it is missing"),
	OMIT_OPTS_ROW,
	OMIT_GRAINS_ROW,
	OMIT_PILLAR_ROW,
	OMIT_MASTER_ROW,
	ARG(struct config_args, omit_all, ARG_BOOL, "use only the built-in defaults"),
	ARG(struct config_args, wildcard, ARG_BOOL, "the name is a glob, and the result a dict"),
	{ 0 },
};

static void
add_matching(struct arena *ar, struct value *matches, const struct value *data, const char *glob)
{
	for (size_t i = 0; i < data->len; i++)
		if (str_glob(glob, value_show_text(ar, data->keys[i])) &&
		    dict_find(matches, data->keys[i]) == NULL)
			dict_put(matches, data->keys[i], data->items[i]);
}

/* `matches` is what the glob has found in all layers. */
static struct value *
resolve_matches(
    struct sls_call *c, const struct config_args *a, const char *glob, struct value *matches)
{
	struct value *settings = dict_new(c->arena);

	add_matching(c->arena, settings, layer_data(c, a, LAYER_OPTS), glob);
	return resolve_all(c, "a setting", settings, matches);
}

static struct value *
config_option(struct sls_call *c, const void *args)
{
	const struct config_args *a = args;
	struct value *matches = dict_new(c->arena);

	for (int layer = 0; layer < LAYER_COUNT; layer++) {
		/* Native states look their settings up here, and must outlive a broken grain file.
		 */
		bool as_they_are = layer == LAYER_GRAINS && c->caller == CALLER_HOST &&
		    c->host->facts.grain_files_error != NULL && !a->omit[layer] && !a->omit_all;
		const struct value *data =
		    as_they_are ? c->host->facts.grains : layer_data(c, a, (enum layer)layer);

		if (data == NULL)
			return NULL;
		if (a->wildcard)
			add_matching(c->arena, matches, data, value_show_text(c->arena, a->key));
		else if (dict_find(data, a->key) != NULL)
			return resolved(c, a, dict_find(data, a->key));
	}
	if (matches->len == 0 && value_given(a->fallback))
		return a->fallback;
	return a->wildcard ? resolve_matches(c, a, value_show_text(c->arena, a->key), matches) :
			     value_text(c->arena, "");
}

static const struct arg_spec merge_spec[] = {
	ARG_NAMED("value", struct config_args, key, ARG_ANY, "a top-level name", .required = true),
	ARG_NAMED(
	    "default", struct config_args, fallback, ARG_ANY, "if it is missing", .fallback = "''"),
	OMIT_OPTS_ROW,
	OMIT_MASTER_ROW,
	OMIT_PILLAR_ROW,
	{ 0 },
};

/* Lists add up. In dicts, and between values of different kinds, `first` wins. */
static struct value *
combine(struct arena *ar, struct value *first, struct value *second)
{
	struct value *both = first;

	if (!value_given(first))
		return second;
	if (first->kind == VALUE_DICT && value_is(second, VALUE_DICT)) {
		both = container_clone(ar, second);
		dict_extend(both, first);
	} else if (value_is_sequence(first) && value_is_sequence(second)) {
		both = list_new(ar);
		list_extend(both, first);
		list_extend(both, second);
	}
	return both;
}

static struct value *
config_merge(struct sls_call *c, const void *args)
{
	static const enum layer order[] = { LAYER_OPTS, LAYER_MASTER, LAYER_PILLAR,
		LAYER_BUILT_IN };
	const struct config_args *a = args;
	struct value *result = NULL;

	for (size_t i = 0; i < COUNT_OF(order); i++) {
		const struct value *data = layer_data(c, a, order[i]);

		if (data == NULL)
			return NULL;
		result = combine(c->arena, result, dict_find(data, a->key));
	}
	return value_given(result) ? resolved(c, a, result) : a->fallback;
}

static const struct arg_spec dot_vals_spec[] = {
	ARG_NAMED("value", struct config_args, key, ARG_ANY, "what comes before the dot",
	    .required = true),
	{ 0 },
};

static struct value *
config_dot_vals(struct sls_call *c, const void *args)
{
	const struct config_args *a = args;
	const struct value *master = layer_data(c, a, LAYER_MASTER);
	const char *glob = str_printf(c->arena, "%s.*", value_show_text(c->arena, a->key));
	struct value *matches = dict_new(c->arena);

	if (master == NULL)
		return NULL;
	add_matching(c->arena, matches, c->host->opts, glob);
	add_matching(c->arena, matches, master, glob);
	return resolve_matches(c, a, glob, matches);
}

static struct value *
config_items(struct sls_call *c, UNUSED const void *args)
{
	return resolve_all(c, "a setting", c->host->opts, c->host->opts);
}

struct text_args {
	const char *text;
};

static const struct arg_spec backup_mode_spec[] = {
	ARG_NAMED("backup", struct text_args, text, ARG_TEXT, "returned if it is not empty",
	    .fallback = "''"),
	{ 0 },
};

static struct value *
config_backup_mode(struct sls_call *c, const void *args)
{
	const struct text_args *a = args;
	struct config_args option = { .key = value_text(c->arena, "backup_mode") };

	return *a->text != '\0' ? value_text(c->arena, a->text) : config_option(c, &option);
}

static const struct arg_spec manage_mode_spec[] = {
	ARG_NAMED("mode", struct text_args, text, ARG_TEXT, "octal digits"),
	{ 0 },
};

static struct value *
config_manage_mode(struct sls_call *c, const void *args)
{
	const struct text_args *a = args;
	int mode;

	if (a->text == NULL)
		return value_none();
	if (args_parse_mode(c->arena, value_text(c->arena, a->text), &mode, c->err) < 0)
		return NULL;
	return value_printf(c->arena, "%04o", (unsigned)mode);
}

static const struct arg_spec valid_fileproto_spec[] = {
	ARG_NAMED("uri", struct text_args, text, ARG_TEXT, "a source", .required = true),
	{ 0 },
};

static struct value *
config_valid_fileproto(struct sls_call *c, const void *args)
{
	const struct text_args *a = args;
	struct str scheme;
	struct str rest;

	return value_bool(str_cut(str_of(a->text), ":", &scheme, &rest) &&
	    str_among(str_ascii_lower(c->arena, scheme), "salt file http https ftp swift s3"));
}

const struct sls_function sls_config_functions[] = {
	DEFINE("config.backup_mode", "The backup_mode setting.", backup_mode_spec, struct text_args,
	    config_backup_mode),
	DEFINE("config.dot_vals", "The settings whose names start with a word and a dot.",
	    dot_vals_spec, struct config_args, config_dot_vals),
	DEFINE("config.get", "A value from the settings, the grains or the pillar.", get_spec,
	    struct config_args, config_get),
	DEFINE_WITHOUT_ARGS("config.items", "All settings.", config_items),
	DEFINE("config.manage_mode", "A file mode as four octal digits.", manage_mode_spec,
	    struct text_args, config_manage_mode),
	DEFINE("config.merge", "A value of the settings and the pillar, combined.", merge_spec,
	    struct config_args, config_merge),
	DEFINE("config.option", "A top-level value from the settings, the grains or the pillar.",
	    option_spec, struct config_args, config_option),
	DEFINE("config.valid_fileproto", "Whether Salt knows the scheme of a source.",
	    valid_fileproto_spec, struct text_args, config_valid_fileproto),
	{ .run = NULL },
};
