/* Copying and moving files and whole trees. Links within a tree are copied as links. */
#ifndef THINCTL_STATES_FILE_COMMON_MOVE_H
#define THINCTL_STATES_FILE_COMMON_MOVE_H

#include <stdbool.h>

#include "states/lib/perms.h"
#include "thin/agent.h"

/*
 * Fails if `from`, or with `follow` what it links to, cannot replace `to`: because either holds the
 * other, or something is mounted in `to`. It changes nothing. Copies and moves make this check.
 */
int move_check(struct task *, const char *from, bool follow, const char *to);
/*
 * Copies `from`, or what it links to, over whatever is at `to`, which stays until the copy is
 * whole. Everything gets the owner in `perms`, or else that of its original; the mode is for the
 * top only.
 */
int move_copy(struct task *, const char *from, const char *to, struct perms);
/* rename(2). */
int move_rename(struct task *, const char *from, const char *to);
/* Moves `from` over whatever is at `to`, also to another file system. */
int move_over(struct task *, const char *from, const char *to);
/* Where `backupname` moves `path` to. Without `force`, nothing may be there. */
const char *move_backup_name(struct task *, const char *path, const char *backupname, bool force);

#endif
