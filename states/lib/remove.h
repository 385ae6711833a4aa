/*
 * How states and functions remove the user's files and trees. Nothing goes unless the gate is open,
 * the path leads through no link that another user controls, and the whole tree is free of mounts.
 * A path that does not exist is no error.
 */
#ifndef THINCTL_STATES_LIB_REMOVE_H
#define THINCTL_STATES_LIB_REMOVE_H

#include "data/value.h"
#include "thin/agent.h"
#include "thin/state.h"

/*
 * Fails where remove_path() would refuse, and changes nothing. A state calls it before its gate, so
 * that a dry run fails too, and so that the first of several trees stays if the last one must.
 */
int remove_check(struct task *, const char *path);
/* The same for a list of paths. Returns them with everything below them. */
struct value *remove_preview(struct task *, const struct value *paths);
/*
 * The same for a path that goes as a whole. Returns a remark for a dry run's
 * comment, such as ", deleting /d/a, /d/b". It lists the first thousand paths below
 * `path` and counts the rest, and is empty if there are none.
 */
const char *remove_remark(struct task *, const char *path);

/* If it fails halfway, the error lists what is gone. */
int remove_path(struct task *, const char *path);
/* Removes a list of paths. If it fails, the state's changes list under "removed" what is gone. */
int remove_paths(struct state *, const struct value *paths);
/* The same, but a directory must be empty by its turn, so that a file that is new in it stays. */
int remove_exactly(struct state *, const struct value *paths);

#endif
