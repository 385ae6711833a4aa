/* One salt.* state: from its arguments to an order (sls/host/steps.h), and from the answer back. */
#ifndef THINCTL_SLS_ORCHESTRATE_STEP_H
#define THINCTL_SLS_ORCHESTRATE_STEP_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/low.h"
#include "data/value.h"

enum step_kind {
	STEP_STATE,
	STEP_FUNCTION,
	STEP_RUNNER,
	STEP_WAIT,
};

struct step {
	enum step_kind kind;
	bool test;
	struct low_call call; /* what the hosts are to call, or the runner */
	struct value *order; /* NULL for a runner that needs none */
	const struct value *declared; /* its arguments before their slots were filled */
};

/* order.c: `low` has been checked against the state's table. With `test`, the step is a dry run. */
int step_read(struct arena *, struct value *low, const struct value *declared, bool test,
    struct step *, struct err *);
/* Whether the step succeeds if its target selects no host. */
bool step_may_be_empty(const struct step *);

/* report.c: each gives a dict of `result`, `comment` and `changes`, in Salt's shape. */
struct value *step_report(
    struct arena *, const struct step *, const struct value *answer) NONNULL_RESULT;
/* For a runner that has returned this. */
struct value *step_report_runner(
    struct arena *, const struct step *, struct value *returned, bool failed) NONNULL_RESULT;
/* NULL unless the step is one of which a dry run calls nothing. */
struct value *step_report_left_out(struct arena *, const struct step *);
/* For RESULT_HOSTS of wire/result.h. */
struct value *step_outcomes(struct arena *, const struct value *answer) NONNULL_RESULT;

#endif
