/* The hosts in the result of an orchestration's step: their outcomes, and what they returned. */
#ifndef THINCTL_WIRE_STEP_RESULT_H
#define THINCTL_WIRE_STEP_RESULT_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"
#include "wire/result.h"

/* The outcome of a host on which the step has succeeded in an earlier run. */
#define STEP_OUTCOME_EARLIER "earlier"

bool step_outcome_is_success(const struct value *outcome);
/* What the hosts have returned in this run, by ID. Empty for a state that is no step. */
struct value *step_new_returns(struct arena *, const struct state_result *) NONNULL_RESULT;

#endif
