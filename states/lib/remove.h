/*
 * How states and functions remove the user's files and trees. Nothing goes unless the gate is open,
 * the path leads through no link that another user controls, and the whole tree is free of mounts.
 * A path that does not exist is no error.
 */
#ifndef THINCTL_STATES_LIB_REMOVE_H
#define THINCTL_STATES_LIB_REMOVE_H

#include "base/walk.h"
#include "base/words.h"
#include "thin/agent.h"

/*
 * Fails where remove_path() would refuse, and changes nothing. A state calls it before its gate, so
 * that a dry run fails too, and so that the first of several trees stays if the last must.
 */
int remove_check(struct task *, const char *path);
int remove_path(struct task *, const char *path);
/*
 * The same for an entry of a walk. Each path that went is added to `removed`, unless that is NULL,
 * also if it fails halfway.
 */
int remove_entry(struct task *, const struct walk_entry *, struct words *removed);

#endif
