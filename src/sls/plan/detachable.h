/* Works out what a plan needs to run as a detached job, which cannot ask the master anything. */
#ifndef THINCTL_SLS_PLAN_DETACHABLE_H
#define THINCTL_SLS_PLAN_DETACHABLE_H

#include "base/macros.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/host/host.h"

/*
 * Returns a line for each state that would need the master. Marks the entries that download
 * something, and lists the settings that the states read in the plan's `settings`.
 */
struct value *detachable_check(
    struct sls_host *, const struct lows *, struct value *plan) NONNULL_RESULT;

#endif
