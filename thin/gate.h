/*
 * The gate that makes a dry run safe. It is closed while a state inspects the host, and open only
 * between state_may_change() and state_done(). Everything that writes a file or starts a program
 * that changes something checks it, so a state that forgets to ask fails instead of changing.
 */
#ifndef THINCTL_THIN_GATE_H
#define THINCTL_THIN_GATE_H

#include "data/value.h"
#include "thin/agent.h"

/*
 * Fails unless the gate is open. `what` is the path or program, for the error. A rollback cannot
 * undo the change that follows, unless the task is covered (undoable.h).
 */
int gate_check(const struct task *, const char *what);
/* The same for a step that leaves nothing to undo, such as writing a temporary file. */
int gate_require(const struct task *, const char *what);
/*
 * A copy of the task with its gate open, for what a dry run does too: writing thinctl's own
 * temporary and cached files, and running the user's conditions.
 */
struct task gate_exempt(const struct task *);

/*
 * Readings let many states share one answer of a program or a server. All are forgotten as soon as
 * anything may have changed the host. There are none while the gate is open, while something runs
 * that the agent does not wait for, or without shortcuts. `key` names the question in full.
 * gate_recall() gives NULL, or a value that lasts as long as the task and must not be changed.
 */
struct value *gate_recall(const struct task *, const char *key);
void gate_remember(const struct task *, const char *key, struct value *);
/* Only for a wait, or a change that passes neither the gate nor agent_run(). */
void gate_forget(const struct task *);

#endif
