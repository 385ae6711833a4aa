/*
 * A child process that cleans up once its parent and all the parent's other forks have ended,
 * however they end. It learns of that from the end of file on a pipe.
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
/* Makes it clean up now, and waits at most `timeout` seconds for that. 0 means no limit. */
int cleaner_finish(struct cleaner *, double timeout);

#endif
