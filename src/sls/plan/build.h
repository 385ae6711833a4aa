/* Makes the plan that the agent runs. docs/protocol.md lists its members. */
#ifndef THINCTL_SLS_PLAN_BUILD_H
#define THINCTL_SLS_PLAN_BUILD_H

#include "base/macros.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/host/host.h"

/*
 * Also grants the host the states' sources, and notes their secrets. `refusals` is what
 * refusals_by_state() gave. The list `inputs` gains each state's inputs, see inputs.h.
 */
struct value *plan_build(struct sls_host *, const struct lows *, const struct value *refusals,
    struct value *inputs) NONNULL_RESULT;

#endif
