/* Tells whether a file has changed, without reading it. */
#ifndef THINCTL_BASE_FILE_VERSION_H
#define THINCTL_BASE_FILE_VERSION_H

#include "base/arena.h"
#include "base/macros.h"

/* Text that differs once the file is written or replaced. It is empty if there is no such file. */
const char *file_version(struct arena *, const char *path) NONNULL_RESULT;
/* Text that two processes share only if they run on one kernel, and so may see the same files. */
const char *file_version_kernel(struct arena *) NONNULL_RESULT;

#endif
