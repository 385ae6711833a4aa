/*
 * A child process that cleans up once its parent and all the parent's other forks have ended,
 * however they end. The child waits for end of file on a pipe that those processes hold open.
 */
#ifndef THINCTL_BASE_CLEANER_H
#define THINCTL_BASE_CLEANER_H

#include <sys/types.h>

#include "base/err.h"

struct cleaner {
	pid_t pid;
	int pipe;
};

/* `clean` runs in the new process, and returns 0 if it has succeeded. */
int cleaner_start(struct cleaner *, int (*clean)(const void *context, struct err *),
    const void *context, struct err *);
/* Tells the cleaner to run now, and waits for it at most `timeout` seconds. 0 means no limit. */
int cleaner_finish(struct cleaner *, double timeout);

#endif
