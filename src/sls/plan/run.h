/* A state run: the plan that goes to the agent, and the results that come back. */
#ifndef THINCTL_SLS_PLAN_RUN_H
#define THINCTL_SLS_PLAN_RUN_H

#include <stdbool.h>
#include <stddef.h>

#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/host/function.h"
#include "sls/host/host.h"

/* The key of the result that a run gains if it does not finish. */
#define RUN_LOSS_KEY "thinctl_|-session_|-session_|-finished"

struct sls_run {
	struct lows lows;
	struct value *results; /* by Salt's name for each state */
	struct value *unfinished; /* by number: the IDs of begun states that have no result yet */
	struct value *inputs; /* a list with each state's, see inputs.h */
	size_t begun_count;
	size_t report_count;
	bool failed;
};

/*
 * Has the agent run the states, or only those of the ID `only` and what they need. Returns the
 * results, or a list of the reasons why none was run. Sets the call's retcode if any failed.
 */
struct value *run_states(struct sls_call *, struct lows, const char *only);
/* Salt's failed result for a host that no top file gives any states. */
struct value *run_nothing(struct sls_call *) NONNULL_RESULT;
/* Takes one state's start or result from the agent. */
int run_record(struct sls_host *, const struct value *report, struct err *);
/* The state with the number that the agent names, or NULL with an error. */
const struct value *run_state(const struct sls_host *, const struct value *message, struct err *);
/* A failed result that stands for no state of the tree's. */
struct value *run_failure(
    struct arena *, const char *id, size_t number, struct value *comment) NONNULL_RESULT;

#endif
