#include "base/macros.h"
#include "data/args.h"
#include "data/container.h"
#include "data/merge.h"
#include "data/value.h"
#include "sls/function.h"
#include "sls/functions/functions.h"
#include "sls/host.h"

struct get_args {
	struct value *key;
	struct value *fallback;
	bool merge;
	struct value *merge_nested_lists;
	const char *delimiter;
};

static const struct arg_spec get_spec[] = {
	ARG(struct get_args, key, ARG_ANY, "a path such as app:port", .required = true),
	ARG_NAMED(
	    "default", struct get_args, fallback, ARG_ANY, "if it is missing", .fallback = "''"),
	ARG(struct get_args, merge, ARG_BOOL, "merge the value over the default"),
	ARG(struct get_args, merge_nested_lists, ARG_ANY, "add lists to those of the default"),
	ARG(struct get_args, delimiter, ARG_TEXT, "between the parts of the path", .fallback = ":"),
	{ 0 },
};

static struct value *
pillar_get(struct sls_call *c, const void *args)
{
	const struct get_args *a = args;
	struct value *pillar = sls_pillar(c->host, c->err);
	struct value *found = value_traverse_by(c->arena, pillar, a->key, a->delimiter);

	if (pillar == NULL)
		return NULL;
	if (!a->merge || (a->fallback->kind != VALUE_DICT && a->fallback->kind != VALUE_LIST))
		return found != NULL ? found : a->fallback;
	if (found != NULL && found->kind != a->fallback->kind)
		return found;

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
pillar_items(struct sls_call *c, UNUSED const void *args)
{
	return sls_pillar(c->host, c->err);
}

const struct sls_function sls_pillar_functions[] = {
	{ SIGNATURE("pillar.get", "One value of the pillar.", get_spec, struct get_args),
	    pillar_get, ACCESS_ANY },
	{ SIGNATURE_WITHOUT_ARGS("pillar.items", "The whole pillar."), pillar_items, ACCESS_ANY },
	{ .run = NULL },
};
