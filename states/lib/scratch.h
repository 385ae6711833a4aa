/*
 * A private directory for files that a command must read while it runs as another user, who cannot
 * enter the thin directory. The janitor removes it if the agent cannot.
 */
#ifndef THINCTL_STATES_LIB_SCRATCH_H
#define THINCTL_STATES_LIB_SCRATCH_H

#include <stdbool.h>
#include <sys/types.h>

#include "states/lib/source.h"
#include "thin/agent.h"
#include "thin/state.h"

struct scratch {
	struct task *task;
	const char *dir; /* NULL unless it is open */
	int fd;
	uid_t owner;
	bool executable; /* false if all temporary directories are mounted noexec */
	bool watched; /* it is outside the run directory */
};

/* `user` is NULL for the agent's own. */
int scratch_open(struct task *, const char *user, struct scratch *);
/* The same, but cheaper, for one that no other user needs to reach and that is never detached. */
int scratch_open_for_task(struct task *, const char *user, struct scratch *);
/* Copies a source into a new file that only the user can read, and returns its path. */
const char *scratch_add(const struct scratch *, const char *name, const struct source *);
/* Removes the directory. Does nothing for one that is zeroed or closed. */
void scratch_close(struct scratch *);
/* Closes it but leaves it, for a command that outlives the session and removes it itself. */
void scratch_detach(struct scratch *);

#endif
