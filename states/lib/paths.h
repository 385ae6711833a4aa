/*
 * Paths on the host. Root follows no symbolic link that another user could have planted, unless it
 * leads to what that user owns anyway. For example, if deploy makes /home/deploy/etc a link to
 * /etc, then resolving /home/deploy/etc/passwd is an error.
 */
#ifndef THINCTL_STATES_LIB_PATHS_H
#define THINCTL_STATES_LIB_PATHS_H

#include <stdbool.h>
#include <sys/stat.h>

#include "base/macros.h"
#include "base/walk.h"
#include "data/value.h"
#include "thin/agent.h"

/* With $NAME and ${NAME} filled in from the environment, where they are set. */
const char *paths_expand_variables(struct task *, const char *path);
/* The list of existing paths that match a shell pattern, sorted. A closed folder is an error. */
struct value *paths_glob(struct task *, const char *pattern);

/* The absolute path without any link in it. Its end need not exist. */
const char *paths_resolve(struct task *, const char *path);
/*
 * For a path that is given to a program which runs as `user`, or as the agent if that is NULL.
 * Fails if the program would be root, and paths_resolve() refuses the path.
 */
int paths_check_for_program(struct task *, const char *user, const char *path);
/* As paths_resolve(), but it follows every link. Only to read or compare, never to write. */
const char *paths_real(struct task *, const char *path) NONNULL_RESULT;
/* As paths_real(), but a link at the very end of the path is not followed. */
const char *paths_real_name(struct task *, const char *path) NONNULL_RESULT;
/* Fails where paths_open_parent() would refuse a link, so that a dry run can fail too. */
int paths_check_parent(struct task *, const char *path);
/*
 * Opens the directory that holds `path`, for the *at() calls, and gives the name in it. What is
 * done through the descriptor cannot be redirected by swapping a directory for a link.
 */
int paths_open_parent(struct task *, const char *path, const char **name);
/* Starts a walk (base/walk.h) at a path or, with `follow`, at what it links to. */
int paths_walk(struct task *, const char *path, bool follow, walk_visitor *, void *context);

/* lstat(). Returns 1, 0 if nothing is there, or -1 if that cannot be told. */
int paths_inspect(struct task *, const char *path, struct stat *);
/* The same for what a final link points to. */
int paths_inspect_target(struct task *, const char *path, struct stat *);
bool paths_same_file(const struct stat *, const struct stat *);

#endif
