/* Running a user's command, with the arguments that all of cmd's states and functions share. */
#ifndef THINCTL_STATES_COMMAND_COMMAND_H
#define THINCTL_STATES_COMMAND_COMMAND_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/args.h"
#include "data/value.h"
#include "thin/agent.h"

struct command_options {
	const char *cwd;
	const char *stdin_text;
	const char *runas;
	const char *shell;
	struct value *env;
	int umask;
	double timeout;
	struct value *success_retcodes;
};

enum command_flag {
	COMMAND_SHELL = 1 << 0, /* hand it to a shell, rather than split it into words */
	COMMAND_MERGE_OUTPUT = 1 << 1,
};

struct command_result {
	pid_t pid;
	int retcode; /* 0 also for one of `success_retcodes` */
	bool timed_out;
	/* Without white space at the end. */
	struct str out;
	struct str err;
};

extern const struct arg_spec command_spec[];

int command_run(struct task *, const char *command, const struct command_options *, unsigned flags,
    struct command_result *);
/* As cmd.run_all returns it: pid, retcode, stdout and stderr. */
struct value *command_result_value(struct arena *, const struct command_result *) NONNULL_RESULT;

#endif
