/* The check_cmd of states that write a whole file: commands that must accept its new contents. */
#ifndef THINCTL_STATES_LIB_CHECK_CMD_H
#define THINCTL_STATES_LIB_CHECK_CMD_H

#include "data/args.h"
#include "data/value.h"
#include "states/lib/perms.h"
#include "states/lib/source.h"
#include "thin/state.h"

struct check_cmd_args {
	struct value *check_cmd;
	const char *tmp_dir;
	const char *tmp_ext;
};

extern const struct arg_spec check_cmd_spec[];

/*
 * Runs the commands on what is to become `path`. They get a copy elsewhere, so that no program
 * takes it for part of its configuration. A NULL source stands for an empty file.
 */
int check_cmd_run(struct state *, const struct check_cmd_args *, const struct source *,
    const char *path, struct perms);

#endif
