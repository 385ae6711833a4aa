/*
 * The one walker of directory trees. It works through descriptors, so no symbolic link leads out of
 * a tree, not even one that is swapped in during the walk. A visitor descends by calling
 * walk_children() itself.
 *
 * A visitor may read what is mounted below the start of the walk, but must change nothing there:
 * walk_check_mount() tells it so, and walk_remove() never enters a mount. Bind mounts of
 * directories and of single files count as mounts, also on the same device.
 */
#ifndef THINCTL_BASE_WALK_H
#define THINCTL_BASE_WALK_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/words.h"

/* Valid only during the visit. */
struct walk_entry {
	struct err *err;
	int dir; /* the directory that holds it */
	const char *name;
	const char *path;
	const char *relative; /* to the start of the walk; "" for the start itself */
	int64_t depth; /* 0 for the start */
	struct stat info; /* of a link, not of its target */
	bool is_mount_point;
	const char *mount; /* the mount below the start that the entry belongs to, or NULL */
};

/* Returns -1 to end the walk. */
typedef int walk_visitor(const struct walk_entry *, void *context);

/*
 * Makes `name` in the open directory `dir` the start of a walk, and calls it `path` in messages.
 * If it does not exist, the error has ENOENT in `sys`.
 */
int walk_start(int dir, const char *name, const char *path, struct walk_entry *, struct err *);
/* Opens a directory by an absolute path, with O_PATH, and follows no link. Only errno is set. */
int walk_open_dir(struct arena *, const char *path);
/* Visits a directory's entries, sorted by name. Does nothing for any other kind of file. */
int walk_children(const struct walk_entry *, walk_visitor *, void *context);
/* Fails, and names the mount point, if the entry belongs to a mount below the start. */
int walk_check_mount(const struct walk_entry *);

/*
 * Removes the entry and everything below it. Mounts and files that cannot be removed stay, the rest
 * is still removed, and the first failure is returned as the error. Each removed path is added to
 * `removed`, unless that is NULL.
 */
int walk_remove(const struct walk_entry *, struct words *removed);
/*
 * Changes nothing, and fails if walk_remove() would meet a mount. Adds the entry and all below it
 * to `found`, unless that is NULL.
 */
int walk_check_removal(const struct walk_entry *, struct words *found);

#endif
