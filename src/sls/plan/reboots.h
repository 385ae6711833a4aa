/* What a plan needs for its reboots, and where it cannot have them. */
#ifndef THINCTL_SLS_PLAN_REBOOTS_H
#define THINCTL_SLS_PLAN_REBOOTS_H

#include "base/macros.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/host/host.h"

/* With --reboot-if-needed, adds the state that stands for it. */
struct lows reboots_add_final(struct sls_host *, struct lows);
/*
 * Marks the states that reboot. Returns a list of the reasons why the plan cannot run on this host.
 * `only` is as for run_states().
 */
struct value *reboots_plan(
    struct sls_host *, const struct lows *, struct value *plan, const char *only) NONNULL_RESULT;

#endif
