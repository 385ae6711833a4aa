/* Making symbolic and hard links, for states and functions alike. */
#ifndef THINCTL_STATES_FILE_COMMON_LINK_H
#define THINCTL_STATES_FILE_COMMON_LINK_H

#include <stdbool.h>

#include "data/args.h"
#include "states/lib/perms.h"
#include "thin/agent.h"
#include "thin/state.h"

#define LINK_FOLLOW_ROW \
	ARG_WITHOUT_EFFECT("follow_symlinks", "a link in its place counts even if it leads nowhere")

struct link {
	const char *path;
	const char *target;
	struct perms perms; /* the mode is for the directories that `makedirs` makes */
	const char *backupname;
	bool force;
	bool atomic;
	bool makedirs;
	bool hard;
	bool rename_only; /* a backup on another file system is an error */
};

/* file.symlink's work: plans, passes the gate and reports. */
int link_ensure(struct state *, const struct link *);
/* For a state that has passed the gate: makes missing parents and the link, and reports that. */
int link_create(struct state *, const struct link *);
/* Makes the link, in one step in place of anything but a directory. */
int link_make(struct task *, const struct link *);

#endif
