#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/walk.h"
#include "states/archive/destination.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/remove.h"
#include "thin/agent.h"

#define DIRECTORY_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

/* Goes down from `start` and follows no link. On failure only errno is set. */
static int
descend(struct arena *ar, int start, const char *path, bool create)
{
	int fd = fcntl(start, F_DUPFD_CLOEXEC, 0);
	struct str rest = str_of(path);
	struct str component;

	while (fd >= 0 && str_next_field(&rest, "/", &component)) {
		const char *name = component.len > 0 ? str_dup(ar, component) : ".";
		int next = openat(fd, name, O_PATH | DIRECTORY_FLAGS);

		if (next < 0 && errno == ENOENT && create &&
		    (mkdirat(fd, name, 0777) == 0 || errno == EEXIST))
			next = openat(fd, name, O_PATH | DIRECTORY_FLAGS);
		int cause = errno;

		close(fd);
		fd = next;
		errno = cause;
	}
	return fd;
}

int
destination_open(struct task *t, const char *path, struct destination *d)
{
	*d = (struct destination){ t, paths_resolve(t, path), -1, NULL, -1 };
	if (d->path == NULL)
		return -1;
	int top = open("/", O_PATH | DIRECTORY_FLAGS);

	d->root = descend(t->arena, top, d->path, false);
	int rc =
	    d->root < 0 && errno != ENOENT ? err_sys(t->err, "cannot unpack into %s", path) : 0;

	fd_close(&top);
	return rc;
}

void
destination_close(struct destination *d)
{
	fd_close(&d->latest_fd);
	fd_close(&d->root);
}

/* The same directory by a relative path without links. */
static const char *
without_links(const struct destination *d, const char *dir)
{
	struct task *t = d->task;
	const char *real = paths_resolve(t, path_join(t->arena, d->path, dir));

	if (real != NULL && !path_within(real, d->path))
		return err_null(
		    t->err, "a symbolic link in %s leads out of %s, to %s", dir, d->path, real);
	return real != NULL ? real + strlen(d->path) : NULL;
}

int
destination_parent(struct destination *d, const char *path, bool create)
{
	struct arena *ar = d->task->arena;
	const char *dir = path_dirname(ar, path);

	if (d->latest_fd >= 0 && strcmp(dir, d->latest) == 0)
		return d->latest_fd;
	fd_close(&d->latest_fd);
	d->latest = dir;
	d->latest_fd = descend(ar, d->root, dir, create);
	if (d->latest_fd < 0 && (errno == ENOTDIR || errno == ELOOP)) {
		if ((dir = without_links(d, dir)) == NULL)
			return -1;
		d->latest_fd = descend(ar, d->root, dir, create);
	}
	return d->latest_fd >= 0 ?
	    d->latest_fd :
	    err_sys(d->task->err, "cannot enter %s", path_join(ar, d->path, d->latest));
}

int
destination_inspect(struct destination *d, const char *path, struct stat *info)
{
	struct err *e = d->task->err;

	if (d->root < 0)
		return 0;
	int parent = destination_parent(d, path, false);

	if (parent < 0)
		return e->sys == ENOENT || e->sys == ENOTDIR ? 0 : -1;
	if (fstatat(parent, path_basename(path), info, AT_SYMLINK_NOFOLLOW) == 0)
		return 1;
	return errno == ENOENT ? 0 : err_sys(e, "cannot inspect %s in %s", path, d->path);
}

/* Returns 1, 0 if there is nothing there, or -1. */
static int
find_entry(struct destination *d, const char *path, struct walk_entry *entry)
{
	int found = destination_inspect(d, path, &entry->info);

	if (found > 0 &&
	    walk_start(d->latest_fd, path_basename(path), path_join(d->task->arena, d->path, path),
		entry, d->task->err) < 0)
		return -1;
	return found;
}

int
destination_remove(struct destination *d, const char *path)
{
	struct walk_entry entry;
	int found = find_entry(d, path, &entry);

	return found > 0 && remove_entry(d->task, &entry, NULL) < 0 ? -1 : found;
}

struct owning {
	const struct perms *perms;
	bool change;
	bool differed;
};

/* A directory comes last, so that its new owner cannot yet slip anything into it. */
static int
own_entry(const struct walk_entry *entry, void *context)
{
	struct owning *owning = context;
	const struct perms *perms = owning->perms;

	if (walk_children(entry, own_entry, owning) < 0)
		return -1;
	if ((perms->uid == PERMS_ANY_ID || perms->uid == entry->info.st_uid) &&
	    (perms->gid == PERMS_ANY_ID || perms->gid == entry->info.st_gid))
		return 0;
	owning->differed = true;
	if (owning->change &&
	    fchownat(entry->dir, entry->name, perms->uid, perms->gid, AT_SYMLINK_NOFOLLOW) < 0)
		return err_sys(entry->err, "cannot change the owner of %s", entry->path);
	return 0;
}

int
destination_own(struct destination *d, const char *path, const struct perms *perms, bool change)
{
	struct owning owning = { perms, change, false };
	struct walk_entry entry;
	int found = find_entry(d, path, &entry);

	if (found == 0)
		return err_set(
		    d->task->err, "cannot set the owner of %s, which is not in %s", path, d->path);
	return found < 0 || own_entry(&entry, &owning) < 0 ? -1 : owning.differed;
}
