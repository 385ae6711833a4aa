/*
 * The directory that an archive is unpacked into. Everything below it is reached from its
 * descriptor, one name at a time, so that no symbolic link can lead out of it: neither one from the
 * archive, nor one that was there, nor one that a user puts there meanwhile.
 */
#ifndef THINCTL_STATES_ARCHIVE_DESTINATION_H
#define THINCTL_STATES_ARCHIVE_DESTINATION_H

#include <stdbool.h>
#include <sys/stat.h>

#include "data/value.h"
#include "thin/agent.h"

struct destination {
	struct task *task;
	const char *path; /* without symbolic links */
	int root; /* -1 while it does not exist */
	const char *latest; /* the directory that was entered last, and its descriptor */
	int latest_fd;
	struct value *made; /* a list of the parents that unpack() had to make; NULL before it */
};

/* The directory need not exist. It must be closed even if this fails. */
int destination_open(struct task *, const char *path, struct destination *);
void destination_close(struct destination *);

/*
 * A descriptor, good until the next call, of the directory that holds a normalized relative path.
 * Links on the way are followed only if they stay inside. Without `create`, a directory that is
 * missing is an error with ENOENT in `sys`.
 */
int destination_parent(struct destination *, const char *path, bool create);
/* lstat(). Returns 1, 0 if there is nothing there, or -1. */
int destination_inspect(struct destination *, const char *path, struct stat *);

#endif
