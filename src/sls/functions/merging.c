/* The functions of `slsutil` and `defaults` that combine dicts. */

#include <string.h>

#include "base/err.h"
#include "base/log.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/merge.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/functions/functions.h"
#include "sls/host/function.h"

struct merge_args {
	struct value *first;
	struct value *second;
	const char *strategy;
	const char *renderer;
	bool merge_lists;
};

static const struct arg_spec strategy_spec[] = {
	ARG(struct merge_args, strategy, ARG_TEXT,
	    "smart, recurse, overwrite, list, aggregate or none", .fallback = "smart"),
	ARG(struct merge_args, renderer, ARG_TEXT, "yamlex makes smart mean aggregate",
	    .fallback = "yaml"),
	ARG(struct merge_args, merge_lists, ARG_BOOL, "add to lists instead of replacing them"),
	{ 0 },
};

static const struct arg_spec merge_spec[] = {
	ARG_NAMED("obj_a", struct merge_args, first, ARG_DICT, "the dict below", .required = true),
	ARG_NAMED(
	    "obj_b", struct merge_args, second, ARG_DICT, "the dict on top", .required = true),
	ARGS_OF(strategy_spec),
	{ 0 },
};

static const struct arg_spec merge_all_spec[] = {
	ARG_NAMED(
	    "lst", struct merge_args, first, ARG_LIST, "dicts, the lowest first", .required = true),
	ARGS_OF(strategy_spec),
	{ 0 },
};

static struct value *
merge_two(struct sls_call *c, const struct merge_args *a, struct value *first, struct value *second)
{
	const char *strategy = a->strategy;

	if (strcmp(strategy, "smart") == 0 && strstr(a->renderer, "yamlex") != NULL)
		strategy = "aggregate";
	if (!str_among(strategy, "smart recurse overwrite list aggregate none")) {
		log_warning(
		    "slsutil.merge: there is no strategy '%s', so it merges recursively", strategy);
		strategy = "none";
	}
	return merge_dicts(c->arena, first, second, strategy, a->merge_lists, c->err);
}

static struct value *
slsutil_merge(struct sls_call *c, const void *args)
{
	const struct merge_args *a = args;

	return merge_two(c, a, a->first, a->second);
}

static struct value *
slsutil_merge_all(struct sls_call *c, const void *args)
{
	const struct merge_args *a = args;
	struct value *merged = dict_new(c->arena);

	for (size_t i = 0; merged != NULL && i < a->first->len; i++)
		merged = merge_two(c, a, merged, a->first->items[i]);
	return merged;
}

struct update_args {
	struct value *dest;
	struct value *more;
	bool recursive_update;
	bool merge_lists;
	bool in_place;
	bool convert_none;
};

static const struct arg_spec update_spec[] = {
	ARG(struct update_args, dest, ARG_DICT, "the dict to change", .required = true),
	ARG_NAMED("upd", struct update_args, more, ARG_DICT, "the dict on top", .required = true),
	ARG(struct update_args, recursive_update, ARG_BOOL, "merge nested dicts too",
	    .fallback = "True"),
	ARG(struct update_args, merge_lists, ARG_BOOL, "add to lists instead of replacing them"),
	{ 0 },
};

static struct value *
slsutil_update(struct sls_call *c, const void *args)
{
	const struct update_args *a = args;

	if (a->recursive_update)
		merge_update(c->arena, a->dest, a->more, a->merge_lists);
	else
		dict_extend(a->dest, a->more);
	return a->dest;
}

static const struct arg_spec place_spec[] = {
	ARG(struct update_args, in_place, ARG_BOOL, "change dest instead of a copy",
	    .fallback = "True"),
	ARG(struct update_args, convert_none, ARG_BOOL, "take None for an empty dict",
	    .fallback = "True"),
	{ 0 },
};

static const struct arg_spec defaults_merge_spec[] = {
	ARG(struct update_args, dest, ARG_ANY, "the dict below", .required = true),
	ARG_NAMED("src", struct update_args, more, ARG_ANY, "the dict on top", .required = true),
	ARG(struct update_args, merge_lists, ARG_BOOL, "add to lists instead of replacing them"),
	ARGS_OF(place_spec),
	{ 0 },
};

static const struct arg_spec defaults_update_spec[] = {
	ARG(struct update_args, dest, ARG_ANY, "a dict of dicts", .required = true),
	ARG_NAMED("defaults", struct update_args, more, ARG_ANY, "what goes under each of them",
	    .required = true),
	ARG(struct update_args, merge_lists, ARG_BOOL, "add to lists instead of replacing them",
	    .fallback = "True"),
	ARGS_OF(place_spec),
	{ 0 },
};

static struct value *
as_dict(struct sls_call *c, struct value *v, bool convert_none)
{
	if (v->kind == VALUE_NONE && convert_none)
		return dict_new(c->arena);
	if (v->kind != VALUE_DICT)
		return err_null(c->err, "only dicts can be merged, not a %s", value_type_name(v));
	return v;
}

static struct value *
destination(struct sls_call *c, const struct update_args *a)
{
	struct value *dest = as_dict(c, a->dest, a->convert_none && !a->in_place);

	return dest == NULL || a->in_place ? dest : value_copy(c->arena, dest);
}

static struct value *
defaults_merge(struct sls_call *c, const void *args)
{
	const struct update_args *a = args;
	struct value *dest = destination(c, a);
	const struct value *more = as_dict(c, a->more, a->convert_none);

	if (dest == NULL || more == NULL)
		return err_null_wrap(c->err, "defaults.merge");
	merge_update(c->arena, dest, more, a->merge_lists);
	return dest;
}

static struct value *
defaults_update(struct sls_call *c, const void *args)
{
	const struct update_args *a = args;
	struct value *nodes = destination(c, a);
	struct value *defaults = as_dict(c, a->more, a->convert_none);

	if (nodes == NULL || defaults == NULL)
		return err_null_wrap(c->err, "defaults.update");
	for (size_t i = 0; i < nodes->len; i++) {
		const struct value *own = as_dict(c, nodes->items[i], a->convert_none);
		struct value *merged = value_copy(c->arena, defaults);

		if (own == NULL)
			return err_null_wrap(
			    c->err, "defaults.update: %s", value_repr(c->arena, nodes->keys[i]));
		merge_update(c->arena, merged, own, a->merge_lists);
		container_replace(nodes, i, merged);
	}
	return nodes;
}

static const struct arg_spec deepcopy_spec[] = {
	ARG_NAMED("source", struct update_args, dest, ARG_ANY, "any value", .required = true),
	{ 0 },
};

static struct value *
defaults_deepcopy(struct sls_call *c, const void *args)
{
	const struct update_args *a = args;

	return value_copy(c->arena, a->dest);
}

const struct sls_function sls_merging_functions[] = {
	DEFINE("defaults.deepcopy", "A copy that shares nothing with the original.", deepcopy_spec,
	    struct update_args, defaults_deepcopy),
	DEFINE("defaults.merge", "Merge one dict into another.", defaults_merge_spec,
	    struct update_args, defaults_merge),
	DEFINE("defaults.update", "Merge defaults under each value of a dict.",
	    defaults_update_spec, struct update_args, defaults_update),
	DEFINE("slsutil.merge", "Two dicts merged into a new one.", merge_spec, struct merge_args,
	    slsutil_merge),
	DEFINE("slsutil.merge_all", "A list of dicts merged into a new one.", merge_all_spec,
	    struct merge_args, slsutil_merge_all),
	DEFINE("slsutil.update", "Merge one dict into another, in place.", update_spec,
	    struct update_args, slsutil_update),
	{ .run = NULL },
};
