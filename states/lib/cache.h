/* The cache of downloads and backups. It is where a minion has it, and a wipe leaves it alone. */
#ifndef THINCTL_STATES_LIB_CACHE_H
#define THINCTL_STATES_LIB_CACHE_H

#include "base/arena.h"
#include "base/macros.h"
#include "thin/agent.h"

/* /var/cache/salt/minion for root, and ~/.cache/thinctl for other users. It may not exist yet. */
const char *cache_dir(struct task *);
/* Makes a directory in the cache, and its parents. What lies below the cache is private. */
int cache_make_dirs(struct task *, const char *dir);
/* Where a salt:// or remote file is kept. */
const char *cache_path(struct task *, const char *url);
/* Where the ETag of the download at `path` is kept. */
const char *cache_etag_path(struct arena *, const char *path) NONNULL_RESULT;

#endif
