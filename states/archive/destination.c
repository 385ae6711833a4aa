#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "data/container.h"
#include "states/archive/destination.h"
#include "states/lib/paths.h"
#include "states/lib/undo_paths.h"
#include "thin/agent.h"
#include "thin/gate.h"

#define DIRECTORY_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

/*
 * Goes down from `start` and follows no link. With `create`, it makes the directories that
 * are missing and lists them in `made`. On failure only errno is set.
 */
static int
descend(const struct destination *d, int start, const char *path, bool create)
{
	struct arena *ar = d->task->arena;
	int fd = fcntl(start, F_DUPFD_CLOEXEC, 0);
	struct str rest = str_of(path);
	struct str component;

	while (fd >= 0 && str_next_field(&rest, "/", &component)) {
		const char *name = component.len > 0 ? str_dup(ar, component) : ".";
		int next = openat(fd, name, O_PATH | DIRECTORY_FLAGS);

		struct str so_far = { path, (size_t)(component.ptr - path) + component.len };

		str_skip(&so_far, "/");
		if (next < 0 && errno == ENOENT && create &&
		    undo_paths_change(
			d->task, path_join(ar, d->path, str_dup(ar, so_far)), UNDO_METADATA) == 0 &&
		    (mkdirat(fd, name, 0777) == 0 || errno == EEXIST)) {
			list_add(d->made, value_str(ar, so_far));
			next = openat(fd, name, O_PATH | DIRECTORY_FLAGS);
		}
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
	*d = (struct destination){
		.task = t, .path = paths_resolve(t, path), .root = -1, .latest_fd = -1
	};
	if (d->path == NULL)
		return -1;
	int top = open("/", O_PATH | DIRECTORY_FLAGS);

	d->root = descend(d, top, d->path, false);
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

	if (create && gate_require(d->task, d->path) < 0)
		return -1;
	if (d->latest_fd >= 0 && strcmp(dir, d->latest) == 0)
		return d->latest_fd;
	fd_close(&d->latest_fd);
	d->latest = dir;
	d->latest_fd = descend(d, d->root, dir, create && d->made != NULL);
	if (d->latest_fd < 0 && (errno == ENOTDIR || errno == ELOOP)) {
		if ((dir = without_links(d, dir)) == NULL)
			return -1;
		d->latest_fd = descend(d, d->root, dir, create && d->made != NULL);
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
