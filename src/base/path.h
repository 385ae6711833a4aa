/* File names as text, with the results of Python's os.path. Nothing here touches a disk. */
#ifndef THINCTL_BASE_PATH_H
#define THINCTL_BASE_PATH_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/macros.h"

/* An absolute `name` replaces `dir`. */
char *path_join(struct arena *, const char *dir, const char *name) NONNULL_RESULT;
/* "" for a name without a slash. */
char *path_dirname(struct arena *, const char *path) NONNULL_RESULT;
/* What follows the last slash. */
const char *path_basename(const char *path) NONNULL_RESULT;
/* Without ".", doubled or final slashes, or a ".." that can be resolved. Never empty. */
char *path_normalize(struct arena *, const char *path) NONNULL_RESULT;
/* Without slashes at its end, unless it is the root. */
char *path_trim(struct arena *, const char *path) NONNULL_RESULT;
/* Whether a normalized path is absolute or starts with "..". */
bool path_escapes(const char *normalized);
/* Whether a normalized `path` is `dir` or lies below it. */
bool path_within(const char *path, const char *dir);

#endif
