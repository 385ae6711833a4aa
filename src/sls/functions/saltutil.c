/* The module `saltutil`. It has nothing to sync or refresh, since nothing is kept between runs. */

#include <sys/stat.h>

#include "base/fs.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/files/roots.h"
#include "sls/functions/functions.h"
#include "sls/host/function.h"

#define NOTHING_KEPT "nothing is kept between runs"

struct sync_args {
	const char *saltenv;
};

static const struct arg_spec sync_spec[] = {
	ARG(struct sync_args, saltenv, ARG_TEXT, "the environment", .fallback = "base"),
	ARG_WITHOUT_EFFECT("refresh", NOTHING_KEPT),
	ARG_WITHOUT_EFFECT("extmod_whitelist", "no Python is copied"),
	ARG_WITHOUT_EFFECT("extmod_blacklist", "no Python is copied"),
	{ 0 },
};

/* Returns the empty list of what was copied, and warns if the tree has such Python. */
static struct value *
sync_kind(struct sls_call *c, const struct sync_args *a, const char *kind)
{
	const char *dir = roots_find_dir(
	    c->arena, &c->host->files, a->saltenv, str_printf(c->arena, "_%s", kind));
	struct stat info;

	if (dir != NULL && fs_probe(dir, &info, c->err) < 0)
		return NULL;
	if (dir != NULL)
		log_warning("thinctl cannot run the Python in %s", dir);
	return list_new(c->arena);
}

static struct value *
sync_all(struct sls_call *c, const void *args)
{
	const struct value *kinds = list_split(c->arena,
	    value_text(c->arena,
		"beacons clouds engines executors grains log_handlers matchers modules output "
		"pillar "
		"proxymodules renderers returners sdb serializers states thorium utils"),
	    " ");
	struct value *synced = dict_new(c->arena);

	for (size_t i = 0; i < kinds->len; i++) {
		struct value *copied = sync_kind(c, args, kinds->items[i]->str.ptr);

		if (copied == NULL)
			return NULL;
		dict_put(synced, kinds->items[i], copied);
	}
	return synced;
}

static struct value *
sync_grains(struct sls_call *c, const void *args)
{
	return sync_kind(c, args, "grains");
}

static struct value *
sync_modules(struct sls_call *c, const void *args)
{
	return sync_kind(c, args, "modules");
}

static struct value *
sync_states(struct sls_call *c, const void *args)
{
	return sync_kind(c, args, "states");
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

#define SYNC_SUMMARY "Copy nothing, and warn if the tree holds Python."
#define REFRESH_SUMMARY "Nothing, since every run starts afresh."

const struct sls_function sls_saltutil_functions[] = {
	DEFINE("saltutil.pillar_refresh", REFRESH_SUMMARY, refresh_spec, struct sync_args, refresh),
	DEFINE("saltutil.refresh_grains", REFRESH_SUMMARY, refresh_spec, struct sync_args, refresh),
	DEFINE(
	    "saltutil.refresh_modules", REFRESH_SUMMARY, refresh_spec, struct sync_args, refresh),
	DEFINE("saltutil.refresh_pillar", REFRESH_SUMMARY, refresh_spec, struct sync_args, refresh),
	DEFINE("saltutil.sync_all", SYNC_SUMMARY, sync_spec, struct sync_args, sync_all),
	DEFINE("saltutil.sync_grains", SYNC_SUMMARY, sync_spec, struct sync_args, sync_grains),
	DEFINE("saltutil.sync_modules", SYNC_SUMMARY, sync_spec, struct sync_args, sync_modules),
	DEFINE("saltutil.sync_states", SYNC_SUMMARY, sync_spec, struct sync_args, sync_states),
	{ .run = NULL },
};
