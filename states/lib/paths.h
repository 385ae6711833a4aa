/*
 * Paths on the target. Root follows no symbolic link that another user could have planted, unless
 * it leads to what that user owns anyway.
 */
#ifndef THINCTL_STATES_LIB_PATHS_H
#define THINCTL_STATES_LIB_PATHS_H

#include <stdbool.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"
#include "thin/agent.h"

/* Without slashes at its end, unless it is the root. */
const char *paths_trim(struct arena *, const char *path) NONNULL_RESULT;
/* With the home directory for a leading "~" or "~user". */
const char *paths_expand(struct task *, const char *path) NONNULL_RESULT;
/* With $NAME and ${NAME} filled in from the environment, where they are set. */
const char *paths_expand_variables(struct task *, const char *path);
/* The list of existing paths that match a shell pattern, sorted. */
struct value *paths_glob(struct task *, const char *pattern) NONNULL_RESULT;

/* The absolute path without any link in it. Its end need not exist. */
const char *paths_resolve(struct task *, const char *path);
/* The same for reading: every link is followed. */
const char *paths_real(struct task *, const char *path) NONNULL_RESULT;
/* The same, but a link at the very end stays. */
const char *paths_real_name(struct task *, const char *path) NONNULL_RESULT;
/*
 * Opens the directory that holds `path`, for the *at() calls, and gives the name in it. What is
 * done through the descriptor cannot be redirected by swapping a directory for a link.
 */
int paths_open_parent(struct task *, const char *path, const char **name);
bool paths_same_file(const struct stat *, const struct stat *);

#endif
