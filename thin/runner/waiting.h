/*
 * In a dry run, a state may fail only because an earlier one has not really made its change. This
 * tells such a state, which is pending, from one that the real run would fail as well.
 */
#ifndef THINCTL_THIN_RUNNER_WAITING_H
#define THINCTL_THIN_RUNNER_WAITING_H

#include <stdbool.h>

#include "thin/runner/plan.h"
#include "thin/state.h"

/* Notes what a pending step would change. */
void waiting_note(struct plan *, const struct step *);
/* Makes the state pending, and returns true, if an earlier one may remove the cause of its error.
 */
bool waiting_excuses(struct state *);
/* The same for a state of Python's or Ansible's, which has only its comment to say why it failed.
 */
void waiting_read_comment(struct state *);
/* For an error that Salt's dry run passes over: warns of it, unless an earlier state may mend it.
 */
bool waiting_warns(struct state *);

#endif
