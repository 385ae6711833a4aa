/* file.cached and file.not_cached. */

#include "base/digest.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/url.h"
#include "data/args.h"
#include "data/value.h"
#include "states/file/family.h"
#include "states/lib/cache.h"
#include "states/lib/remove.h"
#include "states/lib/signed.h"
#include "states/lib/source.h"
#include "thin/accounts.h"
#include "thin/state.h"

struct cached_args {
	const char *name;
	struct source_args fetch;
};

static const struct arg_spec cached_spec[] = {
	ARG(struct cached_args, name, ARG_TEXT, "a URL, or a path that is only checked",
	    .required = true, .roles = ROLE_DEFAULT_SOURCE),
	ARGS_FROM(struct cached_args, fetch, source_spec),
	ARGS_FROM(struct cached_args, fetch, signed_spec),
	{ 0 },
};

static const struct arg_spec not_cached_spec[] = {
	ARG(struct cached_args, name, ARG_TEXT, "the URL", .required = true),
	{ 0 },
};

/* Until the gate is passed, a download goes into a temporary directory. */
static int
update_cache(struct state *st, struct source *source)
{
	const char *path = cache_path(st->task, source->url);
	enum digest_kind kind =
	    source->expected.hex != NULL ? source->expected.kind : DIGEST_SHA256;
	int current = path != NULL ? source_is_at(st->task, source, path) : -1;
	const char *old = NULL;
	struct digest digest;

	if (current != 0)
		return current < 0 ? -1 : state_ok(st, "The file is cached at %s", path);
	digest_start(&digest, kind);
	if ((fs_is_file(path) && (old = digest_of_file(st->arena, kind, path, st->err)) == NULL) ||
	    source_load(st->task, source) < 0 ||
	    source_stream(st, source, digest_sink(&digest)) < 0)
		return -1;
	state_plan_old_new(st, "hash", value_text(st->arena, old),
	    value_text(st->arena, digest_finish(st->arena, &digest)));
	if (!state_may_change(st, "cache %s", url_redacted(st->arena, source->url)))
		return 0;
	if (cache_make_dirs(st->task, path_dirname(st->arena, path)) < 0 ||
	    source_keep(st->task, source, path) < 0)
		return -1;
	return state_done(st, "The file is now cached at %s", path);
}

static int
file_cached(struct state *st, const void *args)
{
	const struct cached_args *a = args;
	const char *url = accounts_expand_home(st->task, a->name);
	struct source_args fetch = a->fetch;
	struct source source;

	fetch.keep_source = false;
	if (source_select(st, value_text(st->arena, url), fetch, NULL, &source) < 0)
		return -1;
	int rc = signed_check_source(st, &source, &fetch);

	if (rc == 0 && url_local_path(url) != NULL)
		state_ok(st, "%s is present on the host", url_local_path(url));
	else if (rc == 0)
		rc = update_cache(st, &source);
	source_release(&source);
	return rc;
}

static int
file_not_cached(struct state *st, const void *args)
{
	const struct cached_args *a = args;

	if (url_parse(a->name).scheme.len == 0 || url_local_path(a->name) != NULL)
		return state_ok(st, "%s is a local path, and so never cached", a->name);
	const char *path = cache_path(st->task, a->name);

	if (path == NULL)
		return -1;
	if (!fs_is_file(path))
		return state_ok(st, "%s is not cached", url_redacted(st->arena, a->name));
	state_plan(st, "deleted", value_bool(true));
	if (!state_may_change(st, "remove %s", path))
		return 0;
	if (remove_path(st->task, cache_etag_path(st->arena, path)) < 0 ||
	    remove_path(st->task, path) < 0)
		return -1;
	return state_done(st, "Removed %s", path);
}

const struct state_def file_cached_states[] = {
	DEFINE("file.cached", "A copy of a source in the cache.", cached_spec, struct cached_args,
	    file_cached),
	DEFINE("file.not_cached", "No copy of a source in the cache.", not_cached_spec,
	    struct cached_args, file_not_cached),
	{ .run = NULL },
};
