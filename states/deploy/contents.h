/* Emptying a directory that a state is about to fill. The directory itself may be a mount point. */
#ifndef THINCTL_STATES_DEPLOY_CONTENTS_H
#define THINCTL_STATES_DEPLOY_CONTENTS_H

#include "thin/agent.h"

/* Fails if contents_remove() would refuse, as it does for a mount anywhere inside. */
int contents_check(struct task *, const char *dir);
/* Removes nothing unless it may remove everything. */
int contents_remove(struct task *, const char *dir);

#endif
