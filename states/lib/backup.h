/* Copies of replaced files, in the cache's file_backup and named as a minion names them. */
#ifndef THINCTL_STATES_LIB_BACKUP_H
#define THINCTL_STATES_LIB_BACKUP_H

#include "thin/agent.h"

int backup_file(struct task *, const char *path);

#endif
