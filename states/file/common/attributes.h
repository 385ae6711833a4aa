/* What a file has besides owner and mode: chattr's flags, and its SELinux label. */
#ifndef THINCTL_STATES_FILE_COMMON_ATTRIBUTES_H
#define THINCTL_STATES_FILE_COMMON_ATTRIBUTES_H

#include <stdbool.h>

#include "data/value.h"
#include "thin/agent.h"
#include "thin/state.h"

/* The letters of the flags that are set, as lsattr orders them. */
const char *attributes_get(struct task *, const char *path);
/* Sets exactly these flags. "e" is the file system's own business, and stays as it is. */
int attributes_set(struct task *, const char *path, const char *letters);
/* Notes under "attrs" what attributes_set() would do. Returns 1 if anything, 0 or -1. */
int attributes_plan(struct state *, const char *path, const char *letters);

/* "user:role:type:range". */
const char *label_get(struct task *, const char *path);
/* `wanted` is a dict with any of seuser, serole, setype and serange. Returns 1, 0 or -1. */
int label_plan(struct state *, const char *path, const struct value *wanted);
/* With `persist`, and where semanage is installed, the label also survives a relabelling. */
int label_set(struct task *, const char *path, const struct value *wanted, bool persist);

#endif
