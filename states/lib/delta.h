/* Fetches a large file from the master without the parts that an older file here has. */
#ifndef THINCTL_STATES_LIB_DELTA_H
#define THINCTL_STATES_LIB_DELTA_H

#include "base/fs.h"
#include "thin/agent.h"
#include "thin/master.h"

/*
 * Passes the file on, using the one at `old`. Returns 1 if what was passed on has the file's
 * digest, or -1. Returns 0 if the file is small, `old` is of no use, or the result was wrong. The
 * caller must then drop what the sink has received, and fetch the whole file.
 */
int delta_fetch(struct task *, const struct master_file *, const char *old, struct sink);

#endif
