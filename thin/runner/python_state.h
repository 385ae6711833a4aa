/* The states that a tree's own Python defines. */
#ifndef THINCTL_THIN_RUNNER_PYTHON_STATE_H
#define THINCTL_THIN_RUNNER_PYTHON_STATE_H

#include <stdbool.h>

#include "thin/runner/plan.h"
#include "thin/state.h"

/* The `def` of a step that Python may define. Its work is done by python_state_run(). */
extern const struct state_def python_state;

/* Settles whether Python or native code runs such a step, which earlier states may decide. */
int python_state_choose(struct state *, struct step *);
int python_state_run(struct state *, enum invocation);
/* Whether this is a native state that Python has called, rather than one of the plan's. */
bool python_state_has_called(const struct state *);
/* After any state: has Python load its files again if they may now find more. */
void python_state_note_outcome(const struct state *);

#endif
