#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "base/walk.h"
#include "data/container.h"
#include "data/value.h"
#include "states/lib/paths.h"
#include "thin/accounts.h"
#include "thin/agent.h"

#define LINKS_MAX 40

struct resolver {
	struct task *task;
	bool checks_links;
	int links_left;
};

const char *
paths_expand_variables(struct task *t, const char *path)
{
	struct buf out = buf_new(t->arena);

	while (*path != '\0') {
		bool braced = path[0] == '$' && path[1] == '{';
		const char *name = path + 1 + braced;
		const char *value = NULL;
		size_t len = 0;

		while (*path == '$' && (isalnum((unsigned char)name[len]) || name[len] == '_'))
			len++;
		if (len > 0 && (!braced || name[len] == '}'))
			value = getenv(str_dup(t->arena, (struct str){ name, len }));
		if (value != NULL)
			buf_add_text(&out, value);
		else
			buf_add_char(&out, *path);
		path = value != NULL ? name + len + braced : path + 1;
	}
	return buf_text(&out);
}

/* A pattern may lead through a file, a broken link or a process in /proc that has just ended. */
static bool
means_no_match(int error)
{
	return error == ENOENT || error == ENOTDIR || error == ELOOP || error == ESRCH;
}

static int
add_matches(struct task *t, const char *dir, const char *pattern, struct value *found)
{
	struct arena *ar = t->arena;
	struct stat info;

	if (!str_is_glob(pattern)) {
		const char *path = path_join(ar, dir, pattern);

		if (lstat(path, &info) < 0)
			return means_no_match(errno) ? 0 :
						       err_sys(t->err, "cannot inspect %s", path);
		list_add_text(found, path);
		return 0;
	}
	char **names = fs_list(ar, *dir != '\0' ? dir : ".", t->err);

	if (names == NULL)
		return means_no_match(t->err->sys) ? 0 : -1;
	for (; *names != NULL; names++)
		if ((**names != '.' || *pattern == '.') && str_glob(pattern, *names))
			list_add_text(found, path_join(ar, dir, *names));
	return 0;
}

struct value *
paths_glob(struct task *t, const char *pattern)
{
	const char *dir = path_dirname(t->arena, pattern);
	const struct value *dirs =
	    str_is_glob(dir) ? paths_glob(t, dir) : list_of(t->arena, value_text(t->arena, dir));
	struct value *found = list_new(t->arena);

	if (dirs == NULL)
		return NULL;
	for (size_t i = 0; i < dirs->len; i++)
		if (add_matches(t, dirs->items[i]->str.ptr, path_basename(pattern), found) < 0)
			return NULL;
	return found;
}

/*
 * The user who could have put a link there to reach what is not theirs, or else 0. Whoever owns a
 * directory can give any name to the links in it, even to root's.
 */
static uid_t
planter_of(struct arena *ar, const struct stat *link, const char *dir, const char *target)
{
	struct stat holder;
	struct stat info;

	if (stat(dir, &holder) < 0)
		return link->st_uid;
	uid_t user = link->st_uid != 0 ? link->st_uid : holder.st_uid;

	if ((holder.st_uid == 0 && (holder.st_mode & 022) == 0) ||
	    (holder.st_uid == user && path_within(target, dir)))
		return 0;
	while (lstat(target, &info) < 0) {
		if (strcmp(target, "/") == 0)
			return user;
		target = path_dirname(ar, target);
	}
	return info.st_uid == user ? 0 : user;
}

static const char *resolve(struct resolver *, const char *dir, const char *path);

static const char *
step_into(struct resolver *r, const char *dir, const char *name)
{
	struct task *t = r->task;
	const char *path = path_normalize(t->arena, path_join(t->arena, dir, name));
	struct stat info;

	if (lstat(path, &info) < 0 || !S_ISLNK(info.st_mode))
		return path;
	if (--r->links_left < 0)
		return err_null(t->err, "the symbolic link %s leads in a circle", path);
	const char *target = fs_read_link(t->arena, path, t->err);

	target = target != NULL ? resolve(r, dir, target) : NULL;
	uid_t planter =
	    target != NULL && r->checks_links ? planter_of(t->arena, &info, dir, target) : 0;
	if (planter != 0)
		return err_null(t->err,
		    "the symbolic link %s is not followed: %s controls it, and does not own %s",
		    path, accounts_user_name(t, planter), target);
	return target;
}

static const char *
resolve(struct resolver *r, const char *dir, const char *path)
{
	struct str rest = str_of(path);
	struct str name;

	if (*path == '/')
		dir = "/";
	while (dir != NULL && str_next_field(&rest, "/", &name))
		if (name.len > 0)
			dir = step_into(r, dir, str_dup(r->task->arena, name));
	return dir;
}

static const char *
resolve_from_here(struct task *t, const char *path, bool checks_links)
{
	struct resolver r = { t, checks_links, LINKS_MAX };
	char here[PATH_MAX] = "/";

	if (*path != '/' && getcwd(here, sizeof(here)) == NULL)
		return err_null_sys(t->err, "cannot find the working directory");
	return resolve(&r, str_dup(t->arena, str_of(here)), path);
}

const char *
paths_resolve(struct task *t, const char *path)
{
	return resolve_from_here(t, path, geteuid() == 0);
}

int
paths_check_for_program(struct task *t, const char *user, const char *path)
{
	struct user account;

	if (user != NULL && *user != '\0' &&
	    !(accounts_user(t, user, &account) && account.uid == 0))
		return 0;
	return paths_resolve(t, path) != NULL ? 0 : -1;
}

const char *
paths_real(struct task *t, const char *path)
{
	const char *real = resolve_from_here(t, path, false);

	return real != NULL ? real : path;
}

const char *
paths_real_name(struct task *t, const char *path)
{
	path = path_trim(t->arena, path);
	return path_normalize(t->arena,
	    path_join(t->arena, paths_real(t, path_dirname(t->arena, path)), path_basename(path)));
}

int
paths_check_parent(struct task *t, const char *path)
{
	return paths_resolve(t, path_dirname(t->arena, path_trim(t->arena, path))) != NULL ? 0 : -1;
}

int
paths_open_parent(struct task *t, const char *path, const char **name)
{
	path = path_trim(t->arena, path);
	*name = *path_basename(path) != '\0' ? path_basename(path) : ".";
	const char *dir = paths_resolve(t, path_dirname(t->arena, path));
	if (dir == NULL)
		return -1;

	int fd = walk_open_dir(t->arena, dir);

	return fd >= 0 ? fd : err_sys(t->err, "cannot enter the directory %s", dir);
}

int
paths_walk(struct task *t, const char *path, bool follow, walk_visitor *visit, void *context)
{
	const char *real = follow ? paths_resolve(t, path) : path;
	struct walk_entry entry;
	const char *name;
	int dir = real != NULL ? paths_open_parent(t, real, &name) : -1;

	if (dir < 0)
		return -1;
	int rc = walk_start(dir, name, path, &entry, t->err) < 0 ? -1 : visit(&entry, context);

	close(dir);
	return rc;
}

static int
inspect(struct task *t, const char *path, int flags, struct stat *info)
{
	if (fstatat(AT_FDCWD, path, info, flags) == 0)
		return 1;
	return errno == ENOENT || errno == ENOTDIR ? 0 : err_sys(t->err, "cannot inspect %s", path);
}

int
paths_inspect(struct task *t, const char *path, struct stat *info)
{
	return inspect(t, path, AT_SYMLINK_NOFOLLOW, info);
}

int
paths_inspect_target(struct task *t, const char *path, struct stat *info)
{
	return inspect(t, path, 0, info);
}

bool
paths_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}
