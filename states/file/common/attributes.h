/* The flags of a file that chattr sets, such as i for immutable. */
#ifndef THINCTL_STATES_FILE_COMMON_ATTRIBUTES_H
#define THINCTL_STATES_FILE_COMMON_ATTRIBUTES_H

#include "thin/agent.h"
#include "thin/state.h"

/* The letters of the flags that are set, as lsattr orders them. */
const char *attributes_get(struct task *, const char *path);
/* Sets exactly these flags. "e" is the file system's own business, and stays as it is. */
int attributes_set(struct task *, const char *path, const char *letters);
/* Notes under "attrs" what attributes_set() would do. Returns 1 if anything, 0 or -1. */
int attributes_plan(struct state *, const char *path, const char *letters);

#endif
