/* Starts programs on the host, and registers each with the janitor. */
#ifndef THINCTL_THIN_TOOL_H
#define THINCTL_THIN_TOOL_H

#include <stdbool.h>

#include "base/fs.h"
#include "base/proc.h"
#include "base/str.h"
#include "thin/agent.h"

/*
 * proc_run() for the agent. A program that is `delicate`, such as a package manager, is given time
 * to finish if the run is cut short, since killing it halfway damages the machine. It may change
 * anything, so all readings are forgotten (gate.h).
 */
int agent_run(struct task *, struct proc_spec, bool delicate, struct proc_result *);
/*
 * The same for a program of thinctl's choice that changes nothing. Its result is a reading, so the
 * same spec starts it only once for as long as nothing may have changed. The spec has no `output`.
 */
int agent_ask_once(struct task *, struct proc_spec, struct proc_result *);
/* Starts one that stays for the session. To end it sooner, also have the janitor forget it. */
int agent_start(struct task *, struct proc_spec, struct proc *);
/* How many seconds a program of this task gets to finish, when the run is cut short. */
double agent_grace(const struct task *, bool delicate);

/* A helper program whose output thinctl reads, such as dpkg-query. It runs in the C locale. */
struct tool {
	const char *const *argv;
	const char *const *env; /* NAME=value, on top of the agent's environment; may be NULL */
	const char *cwd;
	const char *user; /* run it as this user, with that user's HOME */
	struct str input;
	const struct sink *output;
	double timeout;
	bool delicate;
	bool inspects; /* it changes nothing, so it may run while the gate is closed */
	bool once; /* for one that inspects what does not change by itself: see agent_ask_once() */
};

/* A status other than 0 is not an error. */
int tool_run(struct task *, struct tool, struct proc_result *);
/* The standard output, without white space at its end. A status other than 0 is an error. */
const char *tool_check(struct task *, struct tool);
/* The same for a tool that only inspects. NULL, with no error, if it is missing or fails. */
const char *tool_output_optional(struct task *, const char *const *argv);
/* Sets the error for a tool that failed: the command, its status and what it said. Returns -1. */
int tool_failed(struct task *, const char *const *argv, const struct proc_result *);
bool tool_exists(struct task *, const char *name);

#endif
