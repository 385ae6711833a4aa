/*
 * The interpreter for a tree's own Python. It starts at the first request, and serves the whole
 * session. Its side is src/python/runtime/thinctl/link.py.
 */
#ifndef THINCTL_THIN_PYTHON_H
#define THINCTL_THIN_PYTHON_H

#include <stdbool.h>
#include <stdint.h>

#include "data/value.h"
#include "thin/agent.h"
#include "thin/python_process.h"
#include "thin/state.h"

struct agent_python {
	const struct value *description; /* the master's */
	const struct value *received; /* the one whose files the process has */
	struct python_process process;
	/* Python sees from these counts when to try failed files again, and when to load all anew.
	 */
	int64_t changes;
	int64_t reloads;
	struct value *running; /* the plan's results so far, during the turn of a Python state */
};

/* Takes the description that came with a call of the master's. */
void python_describe(struct agent *, struct value *description);
/* NULL if the master has sent none, as for a tree without Python. */
const struct value *python_description(const struct agent *);
/* Whether the host has a program to start. If not, that is the task's error. */
bool python_is_installed(struct task *);

/* Calls thinctl.MODULE.FUNCTION(**keywords), which `what` names, and answers what that asks. */
struct value *python_request(struct task *, const char *what, struct value *keywords);
/* The same at a state's turn, with its dry run. */
struct value *python_request_for(struct state *, const char *what, struct value *keywords);
/* A list of the function's parameters, or else text that says why it is absent, if that is known.
 */
struct value *python_provides(struct task *, const char *kind, const char *name, bool anywhere);
/* Lets the interpreter exit. What a module has left running, it has left on purpose. */
void python_finish(struct agent *);

/* python_asks.c: answers Python. `state` is NULL outside a state's turn. */
struct value *python_answer(struct task *, const struct state *state, struct value *question);

#endif
