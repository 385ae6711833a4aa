#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "base/url.h"
#include "states/lib/cache.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/gate.h"

#define MINION_CACHE "/var/cache/salt/minion"

const char *
cache_dir(struct task *t)
{
	struct user user;

	if (geteuid() == 0)
		return MINION_CACHE;
	const char *home = accounts_user(t, str_printf(t->arena, "%u", geteuid()), &user) ?
	    user.home :
	    getenv("HOME");
	if (home == NULL || *home != '/')
		return err_null(t->err, "this user has no home directory to keep files in");
	return path_join(t->arena, home, ".cache/thinctl");
}

int
cache_make_dirs(struct task *t, const char *dir)
{
	const char *top = cache_dir(t);

	if (top == NULL || gate_require(t, dir) < 0 || fs_make_dirs(top, 0755, t->err) < 0)
		return -1;
	return fs_make_dirs(dir, 0700, t->err);
}

const char *
cache_path(struct task *t, const char *text)
{
	struct arena *ar = t->arena;
	struct url url = url_parse(text);
	bool remote = url_is_remote(text);
	const char *top = cache_dir(t);
	struct str saltenv = str_of(t->saltenv);
	struct str name = url.path;

	if (top == NULL)
		return NULL;
	if (!remote && str_skip(&url.query, "saltenv="))
		saltenv = url.query;
	if (remote && url.query.len > 0)
		name = str_of(str_printf(ar, "%.*s-%.*s", STR_ARG(name), STR_ARG(url.query)));
	if (remote && name.len > NAME_MAX)
		name = str_of(str_printf(ar, "/%s", digest_of(ar, DIGEST_SHA256, name)));
	const char *below = str_printf(ar, "%.*s/%.*s%.*s%s", STR_ARG(saltenv), STR_ARG(url.host),
	    STR_ARG(name), remote && (name.len == 0 || str_ends(name, "/")) ? "/index.html" : "");

	below = path_normalize(ar, below);
	if (path_escapes(below) || strchr(below, '/') == NULL)
		return err_null(t->err, "%s leads out of the cache", url_redacted(ar, text));
	return str_printf(ar, "%s/%s/%s", top, remote ? "extrn_files" : "files", below);
}

const char *
cache_etag_path(struct arena *ar, const char *path)
{
	return str_printf(ar, "%s.etag", path);
}
