#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "base/walk.h"
#include "base/words.h"

struct removal {
	struct words *removed;
	struct err *first_error;
	size_t failures;
};

/* Returns -1 without /proc. */
static int64_t
mount_id(int dir, const char *name)
{
	int fd = openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	char path[48];
	char room[256];
	struct str skipped;
	struct str rest;
	struct str digits;
	int64_t id;

	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", fd);
	bool known = str_cut(fs_read_start(path, room, sizeof(room)), "mnt_id:", &skipped, &rest) &&
	    str_next_word(&rest, &digits) && str_to_int(digits, 10, &id);

	fd_close(&fd);
	return known ? id : -1;
}

/*
 * Finds a mount point by trying to rename "." into it. The kernel always refuses, so nothing
 * changes. But it compares the two mounts before it looks at the names, and gives EXDEV if they
 * differ.
 */
static bool
refuses_rename_as_foreign(int dir, const char *name)
{
	int child = openat(dir, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	bool foreign = child >= 0 && renameat(dir, ".", child, ".") < 0 && errno == EXDEV;

	fd_close(&child);
	return foreign;
}

/* Device numbers do not show a bind mount, and statx() knows about mounts only since Linux 5.8. */
static bool
is_mount_point(int dir, const char *name, mode_t mode)
{
	struct statx info;

	if (statx(dir, name, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT, 0, &info) == 0 &&
	    (info.stx_attributes_mask & STATX_ATTR_MOUNT_ROOT) != 0)
		return (info.stx_attributes & (STATX_ATTR_MOUNT_ROOT | STATX_ATTR_AUTOMOUNT)) != 0;
	if (S_ISDIR(mode))
		return refuses_rename_as_foreign(dir, name);
	int64_t id = mount_id(dir, name);

	return id >= 0 && id != mount_id(dir, ".");
}

static int
inspect(struct walk_entry *entry)
{
	if (fstatat(entry->dir, entry->name, &entry->info, AT_SYMLINK_NOFOLLOW) < 0)
		return err_sys(entry->err, "cannot inspect %s", entry->path);
	entry->is_mount_point = is_mount_point(entry->dir, entry->name, entry->info.st_mode);
	return 0;
}

int
walk_start(int dir, const char *name, const char *path, struct walk_entry *entry, struct err *e)
{
	*entry =
	    (struct walk_entry){ .err = e, .dir = dir, .name = name, .path = path, .relative = "" };
	return inspect(entry);
}

int
walk_open_dir(struct arena *ar, const char *path)
{
	int fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct str part;

	for (struct str rest = str_of(path); fd >= 0 && str_next_field(&rest, "/", &part);) {
		if (part.len == 0)
			continue;
		int next =
		    openat(fd, str_dup(ar, part), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		int cause = errno;

		close(fd);
		fd = next;
		errno = cause;
	}
	return fd;
}

static int
visit_child(struct arena *ar, const struct walk_entry *parent, int dir, const char *name,
    walk_visitor *visit, void *context)
{
	struct walk_entry child = { .err = parent->err,
		.dir = dir,
		.name = name,
		.path = path_join(ar, parent->path, name),
		.relative = path_join(ar, parent->relative, name),
		.depth = parent->depth + 1,
		.mount = parent->mount };

	if (inspect(&child) < 0)
		return child.err->sys == ENOENT ? 0 : -1;
	if (child.is_mount_point && child.mount == NULL)
		child.mount = child.path;
	return visit(&child, context);
}

/*
 * O_NOATIME keeps a dry run from making the directory look recently used. Only root and the
 * directory's owner may use that flag, so others open it without.
 */
static int
open_for_listing(const struct walk_entry *entry)
{
	const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
	int dir = openat(entry->dir, entry->name, flags | O_NOATIME);

	return dir < 0 && errno == EPERM ? openat(entry->dir, entry->name, flags) : dir;
}

int
walk_children(const struct walk_entry *entry, walk_visitor *visit, void *context)
{
	if (!S_ISDIR(entry->info.st_mode))
		return 0;
	int dir = open_for_listing(entry);

	if (dir < 0)
		return errno == ENOENT ? 0 : err_sys(entry->err, "cannot list %s", entry->path);
	struct arena *ar = arena_new();
	char **names = fs_list_open(ar, dir, entry->path, entry->err);
	int rc = names != NULL ? 0 : -1;

	if (!entry->is_mount_point && is_mount_point(entry->dir, entry->name, S_IFDIR))
		rc = err_set(entry->err, "%s has just become a mount point", entry->path);
	for (; rc == 0 && *names != NULL; names++)
		rc = visit_child(ar, entry, dir, *names, visit, context);
	arena_free(ar);
	close(dir);
	return rc;
}

static int
refuse_mount(const struct walk_entry *entry)
{
	return err_set(entry->err, "%s is a mount point, and what is mounted there is left alone",
	    entry->mount != NULL ? entry->mount : entry->path);
}

int
walk_check_mount(const struct walk_entry *entry)
{
	return entry->mount != NULL ? refuse_mount(entry) : 0;
}

static void
add_path(struct words *paths, const struct walk_entry *entry)
{
	if (paths != NULL)
		words_add(paths, str_dup(paths->arena, str_of(entry->path)));
}

static int
check_entry(const struct walk_entry *entry, void *found)
{
	if (entry->is_mount_point || entry->mount != NULL)
		return refuse_mount(entry);
	add_path(found, entry);
	return walk_children(entry, check_entry, found);
}

static int
check_name(const struct walk_entry *entry)
{
	if (strcmp(entry->name, ".") == 0 || strcmp(entry->name, "..") == 0)
		return err_set(entry->err, "%s cannot be removed by that name", entry->path);
	return 0;
}

int
walk_check_removal(const struct walk_entry *entry, struct words *found)
{
	return check_name(entry) < 0 ? -1 : check_entry(entry, found);
}

static walk_visitor remove_or_note_failure;

static int
remove_entry(const struct walk_entry *entry, struct removal *removal)
{
	const struct stat *info = &entry->info;
	bool is_dir = S_ISDIR(info->st_mode);

	if (entry->is_mount_point || entry->mount != NULL)
		return refuse_mount(entry);
	/* A user's own directory may lack the permissions to empty it, as in many archives. */
	if (is_dir && (info->st_mode & S_IRWXU) != S_IRWXU && geteuid() != 0 &&
	    info->st_uid == geteuid() &&
	    fchmodat(entry->dir, entry->name, (info->st_mode & 07777) | S_IRWXU,
		AT_SYMLINK_NOFOLLOW) < 0 &&
	    errno != EOPNOTSUPP)
		return err_sys(entry->err, "cannot open up %s to remove it", entry->path);
	if (walk_children(entry, remove_or_note_failure, removal) < 0)
		return -1;
	if (unlinkat(entry->dir, entry->name, is_dir ? AT_REMOVEDIR : 0) < 0)
		return errno == ENOENT ? 0 : err_sys(entry->err, "cannot remove %s", entry->path);
	add_path(removal->removed, entry);
	return 0;
}

static int
remove_or_note_failure(const struct walk_entry *entry, void *context)
{
	struct removal *removal = context;

	if (remove_entry(entry, removal) < 0 && removal->failures++ == 0)
		*removal->first_error = *entry->err;
	return 0;
}

int
walk_remove(const struct walk_entry *entry, struct words *removed)
{
	struct err later_error;
	struct removal removal = { removed, entry->err, 0 };
	struct walk_entry top = *entry;

	if (check_name(entry) < 0)
		return -1;
	top.err = &later_error;
	remove_or_note_failure(&top, &removal);
	return removal.failures > 0 ? -1 : 0;
}
