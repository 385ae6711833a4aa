/*
 * Files of the master's that are kept in the run directory, by digest, so that each travels once.
 * master_fetch() finds them there.
 */
#ifndef THINCTL_THIN_STORE_H
#define THINCTL_THIN_STORE_H

#include <stddef.h>

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"
#include "thin/agent.h"

/* `descriptions` is a list, or a dict's values. Those without a digest are left out. */
int store_fill(struct task *, const struct value *descriptions);
const char *store_dir(struct arena *, const char *run_dir) NONNULL_RESULT;
/* NULL if the store lacks it. */
const char *store_find(struct task *, const char *digest);

#endif
