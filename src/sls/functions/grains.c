#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/merge.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/function.h"
#include "sls/functions/functions.h"
#include "sls/host.h"

struct get_args {
	struct value *key;
	struct value *fallback;
	const char *delimiter;
};

static const struct arg_spec get_spec[] = {
	ARG(struct get_args, key, ARG_ANY, "a path such as ip4_interfaces:eth0", .required = true),
	ARG_NAMED(
	    "default", struct get_args, fallback, ARG_ANY, "if it is missing", .fallback = "''"),
	ARG(struct get_args, delimiter, ARG_TEXT, "between the parts of the path", .fallback = ":"),
	{ 0 },
};

static struct value *
grains_get(struct sls_call *c, const void *args)
{
	const struct get_args *a = args;
	struct value *grains = sls_grains(c->host, value_show_text(c->arena, a->key), c->err);
	struct value *found = value_traverse_by(c->arena, grains, a->key, a->delimiter);

	return found != NULL || grains == NULL ? found : a->fallback;
}

static struct value *
grains_items(struct sls_call *c, UNUSED const void *args)
{
	return sls_grains(c->host, NULL, c->err);
}

struct filter_by_args {
	struct value *lookup_dict;
	const char *grain;
	struct value *merge;
	struct value *fallback;
	struct value *base;
};

static const struct arg_spec filter_by_spec[] = {
	ARG(struct filter_by_args, lookup_dict, ARG_DICT, "values by glob", .required = true),
	ARG(struct filter_by_args, grain, ARG_TEXT, "the grain to match", .fallback = "os_family"),
	ARG(struct filter_by_args, merge, ARG_ANY, "a dict to merge over the result"),
	ARG_NAMED("default", struct filter_by_args, fallback, ARG_ANY,
	    "the key to use if none matches", .fallback = "default"),
	ARG(struct filter_by_args, base, ARG_ANY, "the key of a dict to merge under the result"),
	{ 0 },
};

static struct value *
first_match(struct arena *ar, const struct value *choices, const struct value *values)
{
	for (size_t i = 0; i < values->len; i++) {
		const char *text = value_show_text(ar, values->items[i]);
		size_t k = 0;

		while (k < choices->len && !str_glob(value_show_text(ar, choices->keys[k]), text))
			k++;
		if (k < choices->len && value_given(choices->items[k]))
			return choices->items[k];
	}
	return NULL;
}

static struct value *
grains_filter_by(struct sls_call *c, const void *args)
{
	const struct filter_by_args *a = args;
	struct value *grains = sls_grains(c->host, a->grain, c->err);

	if (grains == NULL)
		return NULL;
	struct value *chosen = first_match(c->arena, a->lookup_dict,
	    list_of(c->arena, value_traverse(c->arena, grains, a->grain, ":")));
	struct value *base = value_truthy(a->base) ? dict_find(a->lookup_dict, a->base) : NULL;

	if (chosen == NULL)
		chosen = dict_find(a->lookup_dict, a->fallback);
	if (!value_given(chosen))
		chosen = base;
	else if (value_is(base, VALUE_DICT) &&
	    (chosen = merge_dicts(c->arena, base, chosen, "recurse", false, c->err)) == NULL)
		return err_null_wrap(c->err, "grains.filter_by");
	if (!value_truthy(a->merge))
		return chosen != NULL ? chosen : value_none();
	if (a->merge->kind != VALUE_DICT || (value_given(chosen) && chosen->kind != VALUE_DICT))
		return err_null(
		    c->err, "grains.filter_by: merge, and what it is merged into, must be dicts");
	if (!value_given(chosen))
		return a->merge;
	merge_update(c->arena, chosen, value_copy(c->arena, a->merge), false);
	return chosen;
}

const struct sls_function sls_grains_functions[] = {
	{ SIGNATURE("grains.filter_by", "Choose a value by a grain.", filter_by_spec,
	      struct filter_by_args),
	    grains_filter_by, ACCESS_ANY },
	{ SIGNATURE("grains.get", "One grain.", get_spec, struct get_args), grains_get,
	    ACCESS_ANY },
	{ SIGNATURE_WITHOUT_ARGS("grains.items", "All grains."), grains_items, ACCESS_ANY },
	{ .run = NULL },
};
