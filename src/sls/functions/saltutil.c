/* The module `saltutil`. It has nothing to sync or refresh, since nothing is kept between runs. */

#include <string.h>

#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "python/kinds.h"
#include "sls/functions/functions.h"
#include "sls/host/function.h"
#include "sls/host/python.h"
#include "sls/python/tree.h"

#define NOTHING_KEPT "nothing is kept between runs"
/* The keys of what sync_all returns. */
#define KINDS \
	"beacons clouds engines executors grains log_handlers matchers modules output pillar " \
	"proxymodules renderers returners sdb serializers states thorium utils"

struct sync_args {
	const char *saltenv;
};

static const struct arg_spec sync_spec[] = {
	ARG(struct sync_args, saltenv, ARG_TEXT, "further environments to take Python from"),
	ARG_WITHOUT_EFFECT("refresh", NOTHING_KEPT),
	ARG_WITHOUT_EFFECT("extmod_whitelist", "no Python is copied"),
	ARG_WITHOUT_EFFECT("extmod_blacklist", "no Python is copied"),
	ARG_WITHOUT_EFFECT("clean_pillar_cache", NOTHING_KEPT),
	{ 0 },
};

/* Returns the list of what had to be copied, which is empty as after an earlier sync. */
static struct value *
sync_kind(struct sls_call *c, const void *args)
{
	const struct sync_args *a = args;
	const struct value *envs = list_split(c->arena, value_text(c->arena, a->saltenv), ",");

	for (size_t i = 0; c->caller != CALLER_HOST && i < envs->len; i++)
		sls_python(c->host, envs->items[i]->str.ptr);
	return list_new(c->arena);
}

static struct value *
sync_all(struct sls_call *c, const void *args)
{
	struct value *synced = dict_new(c->arena);
	struct str kind;

	for (struct str rest = STR(KINDS); str_next_word(&rest, &kind);)
		dict_put(synced, value_str(c->arena, kind), sync_kind(c, args));
	return synced;
}

static struct value *
list_extmods(struct sls_call *c, UNUSED const void *args)
{
	const struct python_tree *tree = sls_python(c->host, NULL);
	struct value *by_kind = dict_new(c->arena);
	struct str kind;

	for (struct str rest = STR(KINDS); str_next_word(&rest, &kind);) {
		const struct value *paths = python_tree_list(tree, str_dup(c->arena, kind));
		struct value *names = container_new(c->arena, VALUE_SET);

		for (size_t i = 0; i < paths->len; i++) {
			const char *name = path_basename(paths->items[i]->str.ptr);

			set_add(
			    names, value_str(c->arena, (struct str){ name, strcspn(name, ".") }));
		}
		if (names->len > 0)
			dict_put(by_kind, value_str(c->arena, kind), dict_keys(c->arena, names));
	}
	return by_kind;
}

static const struct arg_spec refresh_spec[] = {
	ARG_WITHOUT_EFFECT("wait", NOTHING_KEPT),
	ARG_WITHOUT_EFFECT("timeout", NOTHING_KEPT),
	ARG_WITHOUT_EFFECT("clean_cache", NOTHING_KEPT),
	ARG_WITHOUT_EFFECT("refresh_pillar", NOTHING_KEPT),
	ARG_WITHOUT_EFFECT("clean_pillar_cache", NOTHING_KEPT),
	ARG_WITHOUT_EFFECT("async", NOTHING_KEPT),
	{ 0 },
};

static struct value *
refresh(UNUSED struct sls_call *c, UNUSED const void *args)
{
	return value_bool(true);
}

#define SYNC_SUMMARY "Report that the tree's Python is current, as it always is."
#define SYNC(kind) \
	DEFINE("saltutil.sync_" kind, SYNC_SUMMARY, sync_spec, struct sync_args, sync_kind)
#define REFRESH_SUMMARY "Nothing, since every run starts afresh."

const struct sls_function sls_saltutil_functions[] = {
	DEFINE_WITHOUT_ARGS("saltutil.list_extmods",
	    "The names of the tree's Python files, by kind.", list_extmods),
	DEFINE("saltutil.pillar_refresh", REFRESH_SUMMARY, refresh_spec, struct sync_args, refresh),
	DEFINE("saltutil.refresh_grains", REFRESH_SUMMARY, refresh_spec, struct sync_args, refresh),
	DEFINE(
	    "saltutil.refresh_modules", REFRESH_SUMMARY, refresh_spec, struct sync_args, refresh),
	DEFINE("saltutil.refresh_pillar", REFRESH_SUMMARY, refresh_spec, struct sync_args, refresh),
	DEFINE("saltutil.sync_all", SYNC_SUMMARY, sync_spec, struct sync_args, sync_all),
	EACH_SYNCED_KIND(SYNC),
	{ .run = NULL },
};
