#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "states/edit/resolve.h"
#include "thin/accounts.h"
#include "thin/agent.h"

#define LINKS_MAX 40

struct resolution {
	struct task *task;
	int links;
};

/* The owner of `path`, or of the directory in which it would be made. */
static uid_t
nearest_owner(struct arena *ar, const char *path)
{
	struct stat info = { 0 };

	while (lstat(path, &info) < 0 && strcmp(path, "/") != 0)
		path = path_dirname(ar, path);
	return info.st_uid;
}

static const char *
walk(struct resolution *r, const char *dir, const char *path)
{
	struct task *t = r->task;
	struct str rest = str_of(path);
	struct str name;
	struct stat link;

	while (str_next_field(&rest, "/", &name)) {
		const char *next =
		    path_normalize(t->arena, path_join(t->arena, dir, str_dup(t->arena, name)));

		if (lstat(next, &link) < 0 || !S_ISLNK(link.st_mode)) {
			dir = next;
			continue;
		}
		if (++r->links > LINKS_MAX)
			return err_null(t->err, "%s is part of a loop of symbolic links", next);
		const char *target = fs_read_link(t->arena, next, t->err);

		if (target == NULL || (dir = walk(r, target[0] == '/' ? "/" : dir, target)) == NULL)
			return NULL;
		if (link.st_uid != 0 && link.st_uid != geteuid() &&
		    link.st_uid != nearest_owner(t->arena, dir))
			return err_null(t->err,
			    "the link %s is not followed: it belongs to %s, and %s does not", next,
			    accounts_user_name(t, link.st_uid), dir);
	}
	return dir;
}

const char *
resolve_trusted(struct task *t, const char *path)
{
	struct resolution r = { t, 0 };

	return walk(&r, "/", path);
}
