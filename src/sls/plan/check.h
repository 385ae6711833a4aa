/* state.check: all that would go wrong in a run, as far as it can be told without one. */
#ifndef THINCTL_SLS_PLAN_CHECK_H
#define THINCTL_SLS_PLAN_CHECK_H

#include "base/macros.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/host/function.h"

/* `errors` has those of the compiler, and gains the others. Sets the call's retcode if there are
 * any. */
struct value *check_states(struct sls_call *, struct lows, struct value *errors);

#endif
