/* One task: an Ansible module, from its arguments to the dict that it prints. */
#ifndef THINCTL_STATES_ANSIBLE_TASK_H
#define THINCTL_STATES_ANSIBLE_TASK_H

#include <stdbool.h>

#include "base/proc.h"
#include "data/args.h"
#include "data/value.h"
#include "states/lib/command.h"
#include "states/lib/scratch.h"
#include "thin/agent.h"

/* What the state and the function take for themselves. All else is the Ansible module's. */
struct ansible_options {
	struct command_options command;
	struct value *no_log;
	struct value *arguments;
};

extern const struct arg_spec ansible_options_spec[];

struct ansible_task {
	struct task *task;
	const char *name;
	const struct ansible_options *options;
	bool check_mode;

	const struct value *description; /* the master's; see docs/protocol.md */
	struct value *arguments;
	struct value *secrets; /* texts that the result must not show */
	bool delicate; /* see agent_run() */
	struct proc_spec spec; /* all but argv */
	struct scratch scratch;
};

/*
 * Fill in the first group of members. Returns what the Ansible module printed, with `failed` set if
 * it has failed in any way, or with `skipped` if it has no check mode.
 */
struct value *ansible_run(struct ansible_task *);

/* The interpreter as a shell fragment, or NULL if the host lacks it. */
const char *ansible_interpreter(const struct ansible_task *);
/* The arguments as JSON. */
const char *ansible_json(const struct ansible_task *, const struct value *);

/* In program.c: runs a binary or a script. */
int program_run(struct ansible_task *, struct proc_result *);
/* In python.c: runs one that is built on ansible.module_utils. */
int python_run(struct ansible_task *, struct proc_result *);
/* output.c: the result among what an Ansible module wrote, without its secrets. */
struct value *output_read(const struct ansible_task *, const struct proc_result *);

#endif
