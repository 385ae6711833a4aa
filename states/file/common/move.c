#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/walk.h"
#include "data/args.h"
#include "states/file/common/move.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/remove.h"
#include "states/lib/undo_paths.h"
#include "thin/agent.h"
#include "thin/gate.h"
#include "thin/register.h"

/* Where the entries of one directory are copied to. */
struct destination {
	struct task *task;
	int dir;
	const char *top_name;
	const struct perms *perms;
	bool fresh; /* a file at the top gets the current time, not that of its original */
};

static int
copy_bytes(const struct walk_entry *entry, int to)
{
	int from = openat(
	    entry->dir, entry->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	int rc = from < 0 ? err_sys(entry->err, "cannot open %s", entry->path) : 0;
	char piece[64 * KIB];

	for (ssize_t size = 1; rc == 0 && size != 0;)
		if ((size = read(from, piece, sizeof(piece))) < 0 ||
		    fd_write(to, (struct str){ piece, (size_t)size }) < 0 ||
		    (size == 0 && fsync(to) < 0))
			rc = err_sys(entry->err, "cannot copy %s", entry->path);
	fd_close(&from);
	return rc;
}

/* Returns a descriptor of the new entry, which so far only its owner can use. */
static int
create_like(const struct walk_entry *entry, int dir, const char *name)
{
	const struct stat *info = &entry->info;
	char target[PATH_MAX + 1] = "";

	if (S_ISREG(info->st_mode))
		return openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (S_ISDIR(info->st_mode))
		return mkdirat(dir, name, 0700) < 0 ?
		    -1 :
		    openat(dir, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (S_ISLNK(info->st_mode) ?
		readlinkat(entry->dir, entry->name, target, PATH_MAX) < 0 ||
		    symlinkat(target, dir, name) < 0 :
		mknodat(dir, name, (info->st_mode & S_IFMT) | 0600, info->st_rdev) < 0)
		return -1;
	return openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

static struct perms
perms_of_copy(const struct walk_entry *entry, struct perms perms)
{
	const struct stat *info = &entry->info;

	if (geteuid() == 0 && perms.uid == PERMS_ANY_ID)
		perms.uid = info->st_uid;
	if (geteuid() == 0 && perms.gid == PERMS_ANY_ID)
		perms.gid = info->st_gid;
	if (entry->depth > 0 || perms.mode == ARG_NO_MODE) {
		/* A program must not come to run as somebody else. */
		bool same_owner = perms.uid == info->st_uid && perms.gid == info->st_gid;

		perms.mode =
		    (int)(info->st_mode & (same_owner || S_ISDIR(info->st_mode) ? 07777 : 01777));
	}
	return perms;
}

static int
copy_entry(const struct walk_entry *entry, void *context)
{
	const struct destination *to = context;
	const char *name = entry->depth == 0 ? to->top_name : entry->name;
	const struct timespec times[] = { entry->info.st_atim, entry->info.st_mtim };
	struct perms perms = perms_of_copy(entry, *to->perms);
	struct destination below = {
		.task = to->task, .dir = create_like(entry, to->dir, name), .perms = to->perms
	};

	if (below.dir < 0)
		return err_sys(entry->err, "cannot copy %s", entry->path);
	int rc = S_ISREG(entry->info.st_mode) ? copy_bytes(entry, below.dir) :
						walk_children(entry, copy_entry, &below);
	if (rc == 0)
		rc = perms_apply(to->task, &perms, below.dir, entry->path);
	if (!to->fresh || S_ISDIR(entry->info.st_mode))
		utimensat(to->dir, name, times, AT_SYMLINK_NOFOLLOW);
	close(below.dir);
	return rc;
}

int
move_rename(struct task *t, const char *from, const char *to)
{
	const char *old_name;
	const char *new_name;
	struct undo_journal journal = UNDO_JOURNAL_CLOSED;
	int old_dir = paths_open_parent(t, from, &old_name);
	int new_dir = old_dir < 0 ? -1 : paths_open_parent(t, to, &new_name);
	int rc = new_dir < 0 ? -1 : undo_paths_rename(t, from, to, &journal);

	if (rc == 0 && renameat(old_dir, old_name, new_dir, new_name) < 0)
		rc = err_sys(t->err, "cannot rename %s to %s", from, to);
	undo_journal_close(&journal, rc == 0);
	fd_close(&old_dir);
	fd_close(&new_dir);
	return rc;
}

/* A rename alone replaces a file only by a file, and a directory only if it is empty. */
static int
rename_over(struct task *t, const char *from, const char *to)
{
	if (move_rename(t, from, to) == 0)
		return 0;
	int cause = t->err->sys;
	struct stat info;

	if ((cause != EISDIR && cause != ENOTDIR && cause != ENOTEMPTY && cause != EEXIST) ||
	    lstat(from, &info) < 0)
		return -1;
	return remove_path(t, to) < 0 ? -1 : move_rename(t, from, to);
}

/* Compares inodes, since a bind mount gives a directory a second path. */
static bool
lies_within(struct task *t, const char *path, const char *other)
{
	struct stat outer;
	struct stat info;

	if (lstat(other, &outer) < 0)
		return false;
	for (; strcmp(path, "/") != 0; path = path_dirname(t->arena, path))
		if (lstat(path, &info) == 0 && paths_same_file(&info, &outer))
			return true;
	return strcmp(other, "/") == 0;
}

/* A move to another file system is a copy and a removal. */
static bool
changes_file_system(struct task *t, const char *from, const char *to)
{
	struct stat dirs[2];

	return stat(path_dirname(t->arena, from), &dirs[0]) == 0 &&
	    stat(path_dirname(t->arena, to), &dirs[1]) == 0 && dirs[0].st_dev != dirs[1].st_dev;
}

int
move_check(struct task *t, const char *from, bool follow, const char *to)
{
	const char *origin = follow ? paths_real(t, from) : paths_real_name(t, from);
	const char *goal = paths_real_name(t, to);

	if ((follow ? paths_resolve(t, from) == NULL : paths_check_parent(t, from) < 0) ||
	    paths_check_parent(t, to) < 0)
		return -1;
	if (!follow && changes_file_system(t, origin, goal) && remove_check(t, from) < 0)
		return -1;
	/* A copy may replace a hard link to its original, which a rename would leave as it is. */
	if (follow && fs_is_file(origin) && fs_is_file(goal) && strcmp(origin, goal) != 0)
		return remove_check(t, to);
	if (lies_within(t, origin, goal) || lies_within(t, goal, origin))
		return err_set(
		    t->err, "%s and %s are the same, or one lies in the other", from, to);
	return remove_check(t, to);
}

static int
copy_over(struct task *t, const char *from, bool follow, const char *to, const struct perms *perms)
{
	const char *temporary = fs_name_beside(t->arena, path_trim(t->arena, to));
	struct destination top = { .task = t, .perms = perms, .fresh = follow };
	struct err ignored;

	if (gate_require(t, to) < 0 ||
	    (top.dir = paths_open_parent(t, temporary, &top.top_name)) < 0)
		return -1;
	int rc = janitor_watch_path(t->agent, temporary, t->err);
	if (rc == 0)
		rc = paths_walk(t, from, follow, copy_entry, &top) < 0 ?
		    -1 :
		    rename_over(t, temporary, to);
	close(top.dir);
	fs_remove(temporary, &ignored);
	janitor_forget_path(t->agent, temporary);
	return rc;
}

int
move_copy(struct task *t, const char *from, const char *to, struct perms perms)
{
	return move_check(t, from, true, to) < 0 ? -1 : copy_over(t, from, true, to, &perms);
}

int
move_over(struct task *t, const char *from, const char *to)
{
	if (move_check(t, from, false, to) < 0)
		return -1;
	if (rename_over(t, from, to) == 0)
		return 0;
	if (t->err->sys != EXDEV || remove_check(t, from) < 0 ||
	    copy_over(t, from, false, to, &PERMS_ANY) < 0)
		return -1;
	return remove_path(t, from);
}

const char *
move_backup_name(struct task *t, const char *path, const char *backupname, bool force)
{
	const char *aside = path_join(t->arena, path_dirname(t->arena, path), backupname);
	struct stat info;

	if (*backupname == '\0' || (*backupname != '/' && strchr(backupname, '/') != NULL))
		return err_null(t->err,
		    "backupname must be an absolute path or a plain name, not '%s'", backupname);
	if (!force && lstat(aside, &info) == 0)
		return err_null(
		    t->err, "the backup %s exists already; set force to replace it", aside);
	return aside;
}
