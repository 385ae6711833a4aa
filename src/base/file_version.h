/* Tells whether a file has changed, without reading it. */
#ifndef THINCTL_BASE_FILE_VERSION_H
#define THINCTL_BASE_FILE_VERSION_H

#include <sys/stat.h>

#include "base/arena.h"
#include "base/macros.h"

/* A string that changes when the file is written or replaced. Empty if there is no such file. */
const char *file_version(struct arena *, const char *path) NONNULL_RESULT;
/* The same from the result of stat(). */
const char *file_version_of(struct arena *, const struct stat *) NONNULL_RESULT;
/* The kernel's boot ID, or "". Processes with the same ID may be looking at the same files. */
const char *file_version_kernel(struct arena *) NONNULL_RESULT;

#endif
