/* state.check: everything that would go wrong in a run, as far as that can be told without one. */
#ifndef THINCTL_SLS_PLAN_CHECK_H
#define THINCTL_SLS_PLAN_CHECK_H

#include "base/macros.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/host/function.h"

/*
 * Returns `errors`, `warnings` and the number of `states`. The list `errors` has the compiler's,
 * and gains the others. Sets the call's retcode if there are any.
 */
struct value *check_states(struct sls_call *, struct lows, struct value *errors) NONNULL_RESULT;

#endif
