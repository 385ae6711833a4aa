/* state.check: everything that would go wrong in a run, as far as that can be told without one. */
#ifndef THINCTL_SLS_PLAN_CHECK_H
#define THINCTL_SLS_PLAN_CHECK_H

#include "base/macros.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/host/function.h"

/* A host's states, as far as they compile. */
struct compiled {
	struct lows lows;
	struct value *errors; /* a list of messages */
	struct value *unchecked; /* the same, for what did not compile without the host */
	const struct value *loaded; /* as in struct high */
	bool is_empty; /* the only error is that the top file gives the host nothing */
};

/*
 * Returns `errors`, `warnings`, the number of `states`, and without a login `not_checked`. Sets the
 * call's retcode if there are errors, or something was not checked.
 */
struct value *check_states(struct sls_call *, struct compiled) NONNULL_RESULT;

#endif
