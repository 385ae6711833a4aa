/* Rolling a run back from the undo journal in its directory, which the caller has locked. */
#ifndef THINCTL_THIN_JANITOR_ROLLBACK_H
#define THINCTL_THIN_JANITOR_ROLLBACK_H

#include <stdbool.h>

#include "base/err.h"
#include "data/value.h"
#include "thin/agent.h"

/*
 * The work is done by a process outside the login, which goes on whatever happens to the caller.
 * Meanwhile `wait` is called again and again, and should pause briefly. If it returns false, the
 * caller has stopped waiting. Returns what undo_summary() gives, in the agent's arena, or NULL if
 * the rollback is not known to have ended.
 */
struct value *rollback_run(
    const struct agent *, const char *run_dir, bool (*wait)(void *), void *context, struct err *);

#endif
