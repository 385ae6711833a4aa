/* Brings one file into the state that file.managed or file.recurse asks for. */
#ifndef THINCTL_STATES_FILE_INSTALL_H
#define THINCTL_STATES_FILE_INSTALL_H

#include <stdbool.h>

#include "base/macros.h"
#include "data/args.h"
#include "data/value.h"
#include "states/lib/check_cmd.h"
#include "states/lib/diff.h"
#include "states/lib/perms.h"
#include "states/lib/source.h"
#include "thin/state.h"

/* The arguments that both states take. */
struct install_args {
	const char *user;
	const char *group;
	int dir_mode;
	const char *template;
	struct value *context;
	struct value *defaults;
	bool replace;
	const char *backup;
	bool show_changes;
	bool follow_symlinks;
	struct check_cmd_args check;
	struct value *selinux;
};

extern const struct arg_spec install_spec[];

struct install {
	const struct install_args *args;
	const char *path;
	struct source *source; /* NULL: the contents stay, and a new file is empty */
	struct perms perms;
	const char *attrs; /* NULL for any */
	bool makedirs;
	bool shows_new_contents; /* give a diff for a new file too */
	/* Only file.managed sets these. */
	const struct source_args *signing; /* the signature that new contents must have */
	const struct diff_filter *ignored; /* differences that set off no other state */
};

bool install_is_template(const struct install_args *);
/* Plans, passes the gate and reports. */
int install_file(struct state *, struct install);
/* Variables for the file's template: what file.accumulated has gathered for it, if anything. */
struct value *install_variables(struct state *, const char *path) NONNULL_RESULT;

#endif
