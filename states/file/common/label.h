/* A file's SELinux label, which is kept in an extended attribute. */
#ifndef THINCTL_STATES_FILE_COMMON_LABEL_H
#define THINCTL_STATES_FILE_COMMON_LABEL_H

#include <stdbool.h>

#include "data/value.h"
#include "thin/agent.h"
#include "thin/state.h"

/* "user:role:type:range". */
const char *label_get(struct task *, const char *path);
/* `wanted` is a dict with any of seuser, serole, setype and serange. Returns 1, 0 or -1. */
int label_plan(struct state *, const char *path, const struct value *wanted);
/* With `persist`, and where semanage is installed, the label also survives a relabelling. */
int label_set(struct task *, const char *path, const struct value *wanted, bool persist);

#endif
