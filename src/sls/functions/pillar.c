/* The module `pillar`: the functions that read the pillar. */

#include "base/err.h"
#include "data/args.h"
#include "data/container.h"
#include "data/merge.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/files/roots.h"
#include "sls/functions/functions.h"
#include "sls/functions/lookup.h"
#include "sls/host/function.h"
#include "sls/host/host.h"

/* Asks for a pillar other than the one that the host's templates see. */
struct variant {
	const char *pillarenv;
	const char *saltenv;
	struct value *override;
};

#define UNMASK_ROW ARG_WITHOUT_EFFECT("unmask", "values are never masked for their caller")

static const struct arg_spec variant_spec[] = {
	ARG(struct variant, pillarenv, ARG_TEXT, "compile the pillar of this environment"),
	ARG(struct variant, saltenv, ARG_TEXT, "the same, if pillarenv_from_saltenv is set"),
	UNMASK_ROW,
	{ 0 },
};

static struct value *
pillar_of(struct sls_call *c, const struct variant *v)
{
	const char *env = v->pillarenv;

	if (env == NULL && sls_flag(c->host, "pillarenv_from_saltenv"))
		env = v->saltenv;
	if (env == NULL && v->override == NULL)
		return sls_pillar(c->host, c->err);
	if (c->caller == CALLER_HOST || c->caller == CALLER_PILLAR)
		return err_null(c->err,
		    "only the command line and the templates of states can ask for another pillar");
	if (sls_host_allow_effect(c->host, c->err) < 0)
		return NULL;

	struct sls_host other = *c->host;
	other.opts = container_clone(other.arena, other.opts);
	other.facts.pillar = NULL;
	if (env != NULL)
		dict_set_text(other.opts, "pillarenv", env);
	if (v->override != NULL)
		other.facts.pillar_override = value_copy(other.arena, v->override);
	return sls_pillar(&other, c->err);
}

static struct value *
missing(struct sls_call *c, const struct value *key)
{
	return err_null(c->err, "the pillar has no key %s", value_repr(c->arena, key));
}

struct get_args {
	struct value *key;
	struct value *fallback;
	bool merge;
	struct value *merge_nested_lists;
	const char *delimiter;
	struct variant variant;
};

static const struct arg_spec get_spec[] = {
	ARG(struct get_args, key, ARG_ANY, "a path such as app:port", .required = true),
	ARG_NAMED("default", struct get_args, fallback, ARG_ANY,
	    "if it is missing; without one, '' or what pillar_raise_on_missing says"),
	ARG(struct get_args, merge, ARG_BOOL, "merge the value over the default"),
	ARG(struct get_args, merge_nested_lists, ARG_ANY, "add lists to those of the default"),
	ARG(struct get_args, delimiter, ARG_TEXT, "between the parts of the path", .fallback = ":"),
	ARGS_FROM(struct get_args, variant, variant_spec),
	{ 0 },
};

/* `found` is NULL or of the default's kind. */
static struct value *
merge_over_default(struct sls_call *c, const struct get_args *a, const struct value *found)
{
	struct value *merged = value_copy(c->arena, a->fallback);
	bool merge_lists = value_given(a->merge_nested_lists) ?
	    value_truthy(a->merge_nested_lists) :
	    sls_flag(c->host, "pillar_merge_lists");

	if (value_is(found, VALUE_DICT))
		merge_update(c->arena, merged, found, merge_lists);
	for (size_t i = 0; value_is(found, VALUE_LIST) && i < found->len; i++)
		if (list_find(a->fallback, found->items[i]) == CONTAINER_NOT_FOUND)
			list_add(merged, found->items[i]);
	return merged;
}

static struct value *
pillar_get(struct sls_call *c, const void *args)
{
	const struct get_args *a = args;
	struct value *pillar = pillar_of(c, &a->variant);

	if (pillar == NULL)
		return NULL;
	struct value *found = value_traverse_by(c->arena, pillar, a->key, a->delimiter);
	bool mergeable = value_is(a->fallback, VALUE_DICT) || value_is(a->fallback, VALUE_LIST);

	if (a->merge && mergeable && (found == NULL || found->kind == a->fallback->kind))
		return merge_over_default(c, a, found);
	if (found != NULL || a->fallback != NULL)
		return found != NULL ? found : a->fallback;
	return sls_flag(c->host, "pillar_raise_on_missing") ? missing(c, a->key) :
							      value_text(c->arena, "");
}

struct item_args {
	struct value *keys;
	struct value *fallback;
	const char *delimiter;
	struct variant variant;
};

static const struct arg_spec item_spec[] = {
	ARG(struct item_args, keys, ARG_REST, "paths such as app:port"),
	ARG_NAMED("default", struct item_args, fallback, ARG_ANY, "for one that is missing",
	    .fallback = "''"),
	ARG(struct item_args, delimiter, ARG_TEXT, "between the parts of a path", .fallback = ":"),
	ARGS_FROM(struct item_args, variant, variant_spec),
	{ 0 },
};

static const struct arg_spec items_spec[] = {
	ARG(struct item_args, keys, ARG_REST, "only these paths"),
	ARG_NAMED(
	    "pillar", struct item_args, variant.override, ARG_DICT, "values to merge over it"),
	ARG_REFUSED("pillar_enc"),
	ARGS_FROM(struct item_args, variant, variant_spec),
	{ 0 },
};

static struct value *
pillar_item(struct sls_call *c, const void *args)
{
	const struct item_args *a = args;
	struct value *pillar = pillar_of(c, &a->variant);

	return pillar != NULL ?
	    lookup_each(c->arena, pillar, a->keys, a->fallback, a->delimiter, c->err) :
	    NULL;
}

static struct value *
pillar_items(struct sls_call *c, const void *args)
{
	const struct item_args *a = args;
	struct value *pillar = pillar_of(c, &a->variant);

	if (pillar == NULL)
		return NULL;
	if (a->keys->len > 0)
		return lookup_each(
		    c->arena, pillar, a->keys, value_text(c->arena, ""), ":", c->err);
	/* Salt compiles a fresh one, which its caller is free to change. */
	return value_copy(c->arena, pillar);
}

static struct value *
pillar_ls(struct sls_call *c, const void *args)
{
	const struct value *items = pillar_items(c, args);

	return items != NULL ? dict_keys(c->arena, items) : NULL;
}

static struct value *
obfuscated(struct arena *ar, const struct value *v)
{
	if (!value_is_container(v))
		return value_printf(ar, "<%s>", value_given(v) ? value_type_name(v) : "NoneType");
	struct value *copy = v->kind == VALUE_SET ? list_new(ar) : container_new(ar, v->kind);

	if (!value_descend(v))
		return copy;
	for (size_t i = 0; i < v->len; i++)
		if (v->kind == VALUE_DICT)
			dict_put(copy, v->keys[i], obfuscated(ar, v->items[i]));
		else
			list_add(copy, obfuscated(ar, v->items[i]));
	value_ascend();
	return copy;
}

static struct value *
pillar_obfuscate(struct sls_call *c, const void *args)
{
	const struct value *items = pillar_items(c, args);

	return items != NULL ? obfuscated(c->arena, items) : NULL;
}

static const struct arg_spec keys_spec[] = {
	ARG(struct get_args, key, ARG_ANY, "the path of a dict", .required = true),
	ARG(struct get_args, delimiter, ARG_TEXT, "between the parts of the path", .fallback = ":"),
	UNMASK_ROW,
	{ 0 },
};

static struct value *
pillar_keys(struct sls_call *c, const void *args)
{
	const struct get_args *a = args;
	struct value *pillar = sls_pillar(c->host, c->err);

	if (pillar == NULL)
		return NULL;
	const struct value *found = value_traverse_by(c->arena, pillar, a->key, a->delimiter);
	if (found == NULL)
		return missing(c, a->key);
	if (found->kind != VALUE_DICT)
		return err_null(c->err, "the pillar's %s is a %s, which has no keys",
		    value_repr(c->arena, a->key), value_type_name(found));
	return dict_keys(c->arena, found);
}

static const struct arg_spec raw_spec[] = {
	ARG(struct get_args, key, ARG_ANY, "only this top-level key"),
	UNMASK_ROW,
	{ 0 },
};

static struct value *
pillar_raw(struct sls_call *c, const void *args)
{
	const struct get_args *a = args;
	const struct value *pillar = sls_pillar(c->host, c->err);

	if (pillar == NULL)
		return NULL;
	if (!value_truthy(a->key))
		return container_clone(c->arena, pillar);
	struct value *found = dict_find(pillar, a->key);
	return found != NULL ? found : dict_new(c->arena);
}

struct filter_by_args {
	struct value *lookup_dict;
	struct value *pillar;
	struct choice choice;
};

static const struct arg_spec filter_by_spec[] = {
	ARG(struct filter_by_args, lookup_dict, ARG_DICT, "values by glob", .required = true),
	ARG(struct filter_by_args, pillar, ARG_ANY, "the path of the value to match",
	    .required = true),
	ARGS_FROM(struct filter_by_args, choice, choice_spec),
	{ 0 },
};

static struct value *
pillar_filter_by(struct sls_call *c, const void *args)
{
	const struct filter_by_args *a = args;
	struct value *pillar = sls_pillar(c->host, c->err);

	if (pillar == NULL)
		return NULL;
	return lookup_choose(c->arena, a->lookup_dict,
	    value_traverse_by(c->arena, pillar, a->pillar, ":"), &a->choice, c->err);
}

struct file_exists_args {
	const char *path;
	const char *saltenv;
};

static const struct arg_spec file_exists_spec[] = {
	ARG(struct file_exists_args, path, ARG_TEXT, "relative to the pillar roots",
	    .required = true),
	ARG(struct file_exists_args, saltenv, ARG_TEXT, "look only in this environment"),
	{ 0 },
};

static struct value *
pillar_file_exists(struct sls_call *c, const void *args)
{
	const struct file_exists_args *a = args;
	const struct roots *roots = &c->host->pillar_files;
	const struct value *envs = a->saltenv != NULL ?
	    list_of(c->arena, value_text(c->arena, a->saltenv)) :
	    roots_envs(c->arena, roots);
	int found = 0;

	for (size_t i = 0; found == 0 && i < envs->len; i++)
		found = roots_exists(
		    c->arena, roots, envs->items[i]->str.ptr, a->path, ROOTS_FILE, c->err);
	return found < 0 ? NULL : value_bool(found);
}

const struct sls_function sls_pillar_functions[] = {
	DEFINE(
	    "pillar.data", "The same as pillar.items.", items_spec, struct item_args, pillar_items),
	DEFINE("pillar.fetch", "The same as pillar.get.", get_spec, struct get_args, pillar_get),
	DEFINE("pillar.file_exists", "Whether the pillar roots hold a file.", file_exists_spec,
	    struct file_exists_args, pillar_file_exists, .access = ACCESS_MASTER),
	DEFINE("pillar.filter_by", "Choose a value by one in the pillar.", filter_by_spec,
	    struct filter_by_args, pillar_filter_by),
	DEFINE("pillar.get", "One value of the pillar.", get_spec, struct get_args, pillar_get),
	DEFINE("pillar.item", "Some values of the pillar, by path.", item_spec, struct item_args,
	    pillar_item),
	DEFINE("pillar.items", "The whole pillar.", items_spec, struct item_args, pillar_items),
	DEFINE("pillar.keys", "The keys of a dict in the pillar.", keys_spec, struct get_args,
	    pillar_keys),
	DEFINE(
	    "pillar.ls", "The pillar's top-level keys.", items_spec, struct item_args, pillar_ls),
	DEFINE("pillar.obfuscate", "The pillar with types in place of its values.", items_spec,
	    struct item_args, pillar_obfuscate),
	DEFINE("pillar.raw", "The pillar, or one top-level value.", raw_spec, struct get_args,
	    pillar_raw),
	{ .run = NULL },
};
