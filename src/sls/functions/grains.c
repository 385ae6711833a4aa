/* The functions that read grains. Those that set them are the agent's. */

#include <string.h>

#include "base/macros.h"
#include "base/str.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/merge.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/functions/functions.h"
#include "sls/functions/lookup.h"
#include "sls/host/function.h"
#include "sls/host/host.h"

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
	ARG_WITHOUT_EFFECT("ordered", "dicts always keep their order"),
	{ 0 },
};

/* Sets `*found` to NULL if there is no such grain. */
static int
find(struct sls_call *c, struct value *key, const char *delimiter, struct value **found)
{
	struct value *grains =
	    sls_grains(c->host, key->kind == VALUE_STR ? key->str.ptr : NULL, c->err);

	if (grains == NULL)
		return -1;
	*found = value_traverse_by(c->arena, grains, key, delimiter);
	return 0;
}

static struct value *
grains_get(struct sls_call *c, const void *args)
{
	const struct get_args *a = args;
	struct value *found;

	if (find(c, a->key, a->delimiter, &found) < 0)
		return NULL;
	return found != NULL ? found : a->fallback;
}

struct test_args {
	struct value *key;
	struct value *value;
};

static const struct arg_spec has_value_spec[] = {
	ARG(struct test_args, key, ARG_ANY, "a path such as ip4_interfaces:eth0", .required = true),
	{ 0 },
};

static const struct arg_spec equals_spec[] = {
	ARGS_OF(has_value_spec),
	ARG(struct test_args, value, ARG_ANY, "compared as text", .required = true),
	{ 0 },
};

static struct value *
grains_has_value(struct sls_call *c, const void *args)
{
	const struct test_args *a = args;
	struct value *found;

	return find(c, a->key, ":", &found) < 0 ? NULL : value_bool(found != NULL);
}

static struct value *
grains_equals(struct sls_call *c, const void *args)
{
	const struct test_args *a = args;
	struct value *found;

	if (find(c, a->key, ":", &found) < 0)
		return NULL;
	return value_bool(str_equal(
	    value_show(c->arena, a->value), found != NULL ? value_show(c->arena, found) : STR("")));
}

/* Masks what identifies the machine, so that the grains can go into a bug report. */
static struct value *
sanitized(struct arena *ar, struct value *grains)
{
	static const char *const masks[][2] = {
		{ "domain", "DOMAINNAME" },
		{ "fqdn", "MINION.DOMAINNAME" },
		{ "host", "MINION" },
		{ "id", "MINION.DOMAINNAME" },
		{ "localhost", "MINION" },
		{ "nodename", "MINION" },
	};
	const char *serial = dict_text(grains, "serialnumber");

	for (size_t i = 0; i < COUNT_OF(masks); i++)
		if (dict_get(grains, masks[i][0]) != NULL)
			dict_set_text(grains, masks[i][0], masks[i][1]);
	if (serial != NULL) {
		char *masked = str_dup(ar, str_of(serial));

		for (size_t i = strlen(masked) * 3 / 4; masked[i] != '\0'; i++)
			masked[i] = 'X';
		dict_set_text(grains, "serialnumber", masked);
	}
	return grains;
}

struct item_args {
	struct value *keys;
	struct value *fallback;
	const char *delimiter;
	bool sanitize;
};

static const struct arg_spec items_spec[] = {
	ARG(struct item_args, sanitize, ARG_BOOL, "mask names and the serial number"),
	{ 0 },
};

static const struct arg_spec item_spec[] = {
	ARG(struct item_args, keys, ARG_REST, "the paths of the grains"),
	ARG_NAMED("default", struct item_args, fallback, ARG_ANY, "for one that is missing",
	    .fallback = "''"),
	ARG(struct item_args, delimiter, ARG_TEXT, "between the parts of a path", .fallback = ":"),
	ARGS_OF(items_spec),
	{ 0 },
};

static struct value *
grains_items(struct sls_call *c, const void *args)
{
	const struct item_args *a = args;
	struct value *grains = sls_grains(c->host, NULL, c->err);

	if (grains == NULL)
		return NULL;
	grains = container_clone(c->arena, grains);
	return a->sanitize ? sanitized(c->arena, grains) : grains;
}

static struct value *
grains_item(struct sls_call *c, const void *args)
{
	const struct item_args *a = args;

	for (size_t i = 0; i < a->keys->len; i++)
		if (sls_grains(c->host, value_show_text(c->arena, a->keys->items[i]), c->err) ==
		    NULL)
			return NULL;
	struct value *found = lookup_each(
	    c->arena, c->host->facts.grains, a->keys, a->fallback, a->delimiter, c->err);
	return found != NULL && a->sanitize ? sanitized(c->arena, found) : found;
}

static struct value *
grains_ls(struct sls_call *c, UNUSED const void *args)
{
	const struct value *grains = sls_grains(c->host, NULL, c->err);

	return grains != NULL ? value_sorted_keys(c->arena, grains) : NULL;
}

struct filter_by_args {
	struct value *lookup_dict;
	struct value *grain;
	struct choice choice;
};

static const struct arg_spec filter_by_spec[] = {
	ARG(struct filter_by_args, lookup_dict, ARG_DICT, "values by glob", .required = true),
	ARG(struct filter_by_args, grain, ARG_ANY, "the grain to match", .fallback = "os_family"),
	ARGS_FROM(struct filter_by_args, choice, choice_spec),
	{ 0 },
};

static struct value *
grains_filter_by(struct sls_call *c, const void *args)
{
	const struct filter_by_args *a = args;
	struct value *grain;

	if (find(c, a->grain, ":", &grain) < 0)
		return NULL;
	return lookup_choose(c->arena, a->lookup_dict, grain, &a->choice, c->err);
}

const struct sls_function sls_grains_functions[] = {
	DEFINE("grains.equals", "Whether a grain has a value.", equals_spec, struct test_args,
	    grains_equals),
	DEFINE("grains.fetch", "The same as grains.get.", get_spec, struct get_args, grains_get),
	DEFINE("grains.filter_by", "Choose a value by a grain.", filter_by_spec,
	    struct filter_by_args, grains_filter_by),
	DEFINE("grains.get", "One grain.", get_spec, struct get_args, grains_get),
	DEFINE("grains.has_value", "Whether a grain exists.", has_value_spec, struct test_args,
	    grains_has_value),
	DEFINE("grains.item", "Some grains, by name.", item_spec, struct item_args, grains_item),
	DEFINE("grains.items", "All grains.", items_spec, struct item_args, grains_items),
	DEFINE_WITHOUT_ARGS("grains.ls", "The names of all grains.", grains_ls),
	{ .run = NULL },
};
