/* A process that cleans up when its parent and all of that one's forks have ended, in any way. */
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
/* Has it clean up now, and waits for that: at most `patience` seconds, unless those are 0. */
int cleaner_finish(struct cleaner *, double patience);

#endif
