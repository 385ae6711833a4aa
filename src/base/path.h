/* File names as text, with the results of Python's os.path. Nothing here touches a disk. */
#ifndef THINCTL_BASE_PATH_H
#define THINCTL_BASE_PATH_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/macros.h"

/* An absolute `name` replaces `dir`. */
char *path_join(struct arena *, const char *dir, const char *name) NONNULL_RESULT;
/* What precedes the last slash, or "" for a name without a slash. */
char *path_dirname(struct arena *, const char *path) NONNULL_RESULT;
/* What follows the last slash. */
const char *path_basename(const char *path) NONNULL_RESULT;
/* Removes ".", doubled and final slashes, and ".." where possible. The result is never empty. */
char *path_normalize(struct arena *, const char *path) NONNULL_RESULT;
/* Removes slashes at the end, but leaves "/" as it is. */
char *path_trim(struct arena *, const char *path) NONNULL_RESULT;
/* Whether a normalized path is absolute or starts with "..". */
bool path_escapes(const char *normalized);
/* Whether a normalized `path` is `dir` or lies below it. */
bool path_within(const char *path, const char *dir);

#endif
