/* The records of version 1: a JSON file for each run, in CACHEDIR/thinctl/runs. */
#ifndef THINCTL_CLI_HISTORY_VERSION1_H
#define THINCTL_CLI_HISTORY_VERSION1_H

#include <stdbool.h>
#include <stdint.h>

#include "base/str.h"
#include "cli/history/db.h"

#define VERSION1_DIR "runs"
#define VERSION1_SUFFIX ".json"

/* Whether an older thinctl is still writing the file. */
bool version1_is_in_use(const char *path);
/* Stores all that can be read of a record. Returns whether that was the whole of it. */
bool version1_store(struct db *, int64_t run, struct str text);

#endif
