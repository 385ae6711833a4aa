/*
 * A helper program that needs its user's login environment, as gem and npm do: a version manager
 * sets their PATH in a profile file. Other helper programs go through thin/tool.h.
 */
#ifndef THINCTL_STATES_LIB_USER_TOOL_H
#define THINCTL_STATES_LIB_USER_TOOL_H

#include <stdbool.h>

#include "data/value.h"
#include "states/lib/command.h"
#include "thin/agent.h"

struct user_tool {
	const char *const *argv;
	const char *user; /* NULL for the state's `runas`, or else the agent's own */
	struct value *env; /* as cmd.run takes it; may be NULL */
	const char *cwd;
	bool inspects;
	bool once; /* see agent_ask_once() */
};

/* A status other than 0 is not an error. */
int user_tool_run(struct task *, struct user_tool, struct command_result *);
/* The standard output. A status other than 0 is an error. */
const char *user_tool_check(struct task *, struct user_tool);
/* Sets the error for a program that failed. Returns -1. */
int user_tool_failed(struct task *, const char *const *argv, const struct command_result *);

#endif
