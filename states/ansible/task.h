/* One task: a module, from its arguments to the dict that it prints. */
#ifndef THINCTL_STATES_ANSIBLE_TASK_H
#define THINCTL_STATES_ANSIBLE_TASK_H

#include <stdbool.h>

#include "base/proc.h"
#include "data/args.h"
#include "data/value.h"
#include "states/lib/command.h"
#include "states/lib/scratch.h"
#include "thin/agent.h"

/* What the state and the function take for themselves. All else is the module's. */
struct module_options {
	struct command_options command;
	struct value *no_log;
	struct value *arguments;
};

extern const struct arg_spec module_options_spec[];

struct module_task {
	struct task *task;
	const char *name;
	const struct module_options *options;
	bool check_mode;

	const struct value *description; /* the master's; see docs/protocol.md */
	struct value *arguments;
	struct value *secrets; /* texts that the result must not show */
	bool delicate; /* see agent_run() */
	struct proc_spec spec; /* all but argv */
	struct scratch scratch;
};

/*
 * Fill in the first group of members. Returns what the module printed, with `failed` set if it
 * has failed in any way, or with `skipped` if it has no check mode.
 */
struct value *module_run(struct module_task *);

/* The interpreter as a shell fragment, or NULL if the host lacks it. */
const char *module_interpreter(const struct module_task *);
/* The arguments as JSON. */
const char *module_json(const struct module_task *, const struct value *);

/* program.c: the styles that are a file to run. */
int program_run(struct module_task *, struct proc_result *);
/* python.c: the new style. */
int python_run(struct module_task *, struct proc_result *);
/* output.c: the result among what a module wrote, without its secrets. */
struct value *output_read(const struct module_task *, const struct proc_result *);

#endif
