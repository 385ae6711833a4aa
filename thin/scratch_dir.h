/* Temporary directories for a task, inside the session's run directory. */
#ifndef THINCTL_THIN_SCRATCH_DIR_H
#define THINCTL_THIN_SCRATCH_DIR_H

#include "thin/agent.h"

/* A new private directory that is removed when the session ends, in whatever way. */
const char *scratch_dir_new(struct task *);

#endif
