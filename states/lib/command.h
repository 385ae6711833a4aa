/* Running a user's command, with the arguments that all of cmd's states and functions share. */
#ifndef THINCTL_STATES_LIB_COMMAND_H
#define THINCTL_STATES_LIB_COMMAND_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/macros.h"
#include "base/proc.h"
#include "base/str.h"
#include "data/args.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/state.h"

struct command_options {
	const char *cwd;
	const char *stdin_text;
	const char *runas;
	const char *group;
	const char *shell;
	struct value *python_shell;
	struct value *env;
	bool clean_env;
	const char *template;
	bool rstrip;
	int umask;
	const char *output_encoding;
	bool hide_output;
	double timeout;
	bool reset_system_locale;
	bool ignore_retcode;
	bool bg;
	bool redirect_stderr;
	bool tty;
	bool private_tmp;
	bool stdin_raw_newlines;
	const char *prepend_path;
	struct value *success_retcodes;
	struct value *success_stdout;
	struct value *success_stderr;
};

/* The rows for those options. The short table lacks the first two, cwd and stdin. */
extern const struct arg_spec command_spec[];
extern const struct arg_spec command_short_spec[];

struct command {
	struct value *line; /* text, or a list of words */
	struct command_options options;
	bool use_shell; /* unless `python_shell` says otherwise */
	bool inspects; /* it changes nothing, so it may run while the gate is closed */
	bool once; /* see agent_ask_once(); never for a command of the user's */
	bool streams; /* the operator may watch its output, with --stream */
	bool delicate; /* see agent_run() */
	const char *root; /* run it in a chroot, which also has the directories in `binds` */
	const struct value *binds;
	const char *leftover; /* a script to remove once a command in the background has ended */
};

struct command_result {
	pid_t pid;
	int retcode; /* 0 also if one of the success_* arguments applies */
	bool in_background;
	bool timed_out;
	bool truncated;
	struct str out; /* both are UTF-8 */
	struct str err;
};

/* Checks what no earlier state can change, such as the form of `env`. A dry run calls it too. */
int command_check(struct task *, const struct command_options *);
/* Renders the line and `cwd`, if the options name a template engine. */
int command_render(struct state *, struct command *);
/* Fills in all of the spec but its argv. `tmp` is its own temporary directory, or NULL. */
int command_prepare(struct task *, const struct command *, const char *tmp, struct proc_spec *);
int command_run(struct task *, const struct command *, struct command_result *);
/* As cmd.run_all returns it: pid, retcode, stdout and stderr. */
struct value *command_result_value(struct arena *, const struct command_result *) NONNULL_RESULT;
/* With CRLF at the end of each line. */
struct str command_as_on_terminal(struct arena *, struct str output);

/* The user that the options or the state name, or NULL for the agent's own. */
const char *command_user(const struct task *, const struct command_options *);
const char *command_shell(const struct task *, const struct command_options *) NONNULL_RESULT;

#endif
