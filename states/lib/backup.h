/* Copies of replaced files, in the cache's file_backup and named as a minion names them. */
#ifndef THINCTL_STATES_LIB_BACKUP_H
#define THINCTL_STATES_LIB_BACKUP_H

#include <stdint.h>

#include "data/value.h"
#include "thin/agent.h"

int backup_file(struct task *, const char *path);
/* A file's backups by number, the latest first. A `limit` of 0 means all. */
struct value *backup_list(struct task *, const char *path, int64_t limit);

#endif
