/*
 * Lets a state do the work of later states of its function along with its own. Each of those still
 * has its turn, at which it reports from a note that was left for it.
 */
#ifndef THINCTL_THIN_RUNNER_NEIGHBOURS_H
#define THINCTL_THIN_RUNNER_NEIGHBOURS_H

#include <stdbool.h>
#include <stddef.h>

#include "data/value.h"
#include "thin/state.h"

#define NEIGHBOURS_MAX 256

struct neighbour {
	size_t number; /* in the plan */
	const void *args; /* as its function will get them */
};

/*
 * Finds the state itself, and then those that are sure to run right after it whatever its result
 * is. With `aggregate`, it finds all that are sure to run, up to a state of one of the modules in
 * `barriers`. Only the arguments in `varying` may differ from its own. Returns how many there are.
 */
size_t neighbours_find(
    struct state *, const char *varying, const char *barriers, struct neighbour[NEIGHBOURS_MAX]);
/* Before its work is begun: tells the master, since the outcome might never arrive. */
void neighbours_announce(struct state *, const struct neighbour *);
/*
 * Leaves a copy of `note`. A state with a note is nobody's neighbour any more. If the note has
 * `changes`, the state reports them even if it fails, or the run has been stopped.
 */
void neighbours_leave_note(struct state *, const struct neighbour *, struct value *note);
/* The note for this state, once; or NULL. */
struct value *neighbours_take_note(struct state *);
/* Whether the run has been stopped, so that the state must only report. */
bool neighbours_only_report(const struct state *);

#endif
