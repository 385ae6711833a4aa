/* Asking and telling supervisord, through supervisorctl. */
#ifndef THINCTL_STATES_SUPERVISOR_CONTROL_H
#define THINCTL_STATES_SUPERVISOR_CONTROL_H

#include <stdbool.h>

#include "data/args.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/function.h"

struct supervisor_args {
	const char *name; /* a process, GROUP:PROCESS, or a whole group as GROUP: or GROUP:* */
	bool restart;
	bool update;
	const char *user;
	const char *conf_file;
	const char *bin_env;
	const char *expected_state;
	struct value *others;
};

/* The rows user, conf_file and bin_env. */
extern const struct arg_spec supervisor_spec[];
extern const struct function_def supervisor_functions[];

/* These return what supervisorctl printed, and fail if that reports an error. */
const char *supervisor_query(
    struct task *, const struct supervisor_args *, const char *const *words);
const char *supervisor_change(
    struct task *, const struct supervisor_args *, const char *const *words);
/* {state, reason} for each process that `name` selects; for all if that is NULL. */
struct value *supervisor_status(struct task *, const struct supervisor_args *);
/* The group of `name`, or NULL if that is NULL. A process without a group is its own. */
const char *supervisor_group(struct arena *, const char *name);

#endif
