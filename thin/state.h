/*
 * The interface of a state function. It inspects, decides, passes one gate and only then changes:
 *
 *	if (already_right)
 *		return state_ok(st, "%s is up to date", name);
 *	state_plan(st, "key", what_changes);
 *	if (!state_may_change(st, "replace %s", name))
 *		return 0;
 *	if (replace(st, name) < 0)
 *		return -1;
 *	return state_done(st, "Replaced %s", name);
 *
 * It may do so several times over. Returning -1 fails the state, with the error as its comment and
 * with the changes that were done by then.
 */
#ifndef THINCTL_THIN_STATE_H
#define THINCTL_THIN_STATE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/args.h"
#include "data/value.h"
#include "thin/agent.h"

enum state_result {
	STATE_SUCCEEDED,
	STATE_PENDING, /* None: a dry run found something to change */
	STATE_FAILED,
};

struct plan;

struct state {
	struct task *task;
	struct arena *arena; /* the task's, as is `err` */
	struct err *err;
	const char *id;
	const char *name;
	struct value *low; /* all of the state's arguments */
	bool test;

	enum state_result result;
	struct buf comment;
	struct value *planned;
	struct value *changes;
	struct value *warnings;
	/*
	 * `run` sets this if its change is no substitute for `watch`, which then runs as well. To
	 * start a service makes a restart needless, for example, but to enable it does not.
	 */
	bool watch_too;
	/* `run` sets this if its changes are to be reported, but must set off no other state. */
	bool is_cosmetic;
	/* `run` sets this if it is only a check, and a dry run has left that out. */
	bool was_left_out;
	bool waits; /* see runner/waiting.h */

	struct plan *plan;
	size_t number; /* in the plan */
	bool has_slots;
};

/* A table of these ends with a row of zeros. */
struct state_def {
	/*
	 * The arguments that every state takes, such as `unless` or `runas`, reach the function
	 * only if it has a row of that name. With a row for `check_cmd`, it does that check itself.
	 */
	struct signature signature;
	int (*run)(struct state *, const void *args);
	/* Salt's mod_watch: runs if a watched state changed and `run` did not. May be NULL. */
	int (*watch)(struct state *, const void *args);
};

/* NULL if the agent has no such state function. */
const struct state_def *state_find(const char *name);
/* A state that is named MODULE.* stands for any function, whose arguments the runner does not know.
 */
bool state_is_wildcard(const struct state_def *);

/*
 * A state that is in no plan, so that an execution function can use the helpers of states.
 * Templates get `context` and `defaults` through their `variables`.
 */
struct state state_for_function(struct task *);

/* Each of these adds a line to the comment. Those that return an int return 0. */
int state_ok(struct state *, const char *fmt, ...) PRINTF_LIKE(2, 3);
/* The gate. In a dry run it says "Would ...", reports the planned changes and returns false. */
bool state_may_change(struct state *, const char *fmt, ...) PRINTF_LIKE(2, 3);
/* Closes the gate, and reports the planned changes as made. */
int state_done(struct state *, const char *fmt, ...) PRINTF_LIKE(2, 3);

/* Notes a change under `key`, to be reported at the gate or once it is done. */
void state_plan(struct state *, const char *key, struct value *);
void state_plan_text(struct state *, const char *key, const char *text);
/* The same as {old: ..., new: ...}. */
void state_plan_old_new(struct state *, const char *key, struct value *old, struct value *new);
void state_warn(struct state *, const char *fmt, ...) PRINTF_LIKE(2, 3);

/*
 * Says that the task's state manages a path, so that the `clean` of a state that requires it keeps
 * it. Call it while inspecting, for paths that no argument with ROLE_MANAGED_PATH names.
 */
void state_note_managed(const struct task *, const char *path);

#endif
