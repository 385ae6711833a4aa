/* Cleaning up after sessions whose janitor could not: a power cut, or a kill. */
#ifndef THINCTL_THIN_JANITOR_SWEEP_H
#define THINCTL_THIN_JANITOR_SWEEP_H

#include <stdbool.h>

#include "base/arena.h"
#include "thin/agent.h"
#include "thin/janitor/run_lock.h"

/* Rolls back a run that has left an undo journal. Unless it returns true, the run's directory
 * stays. */
struct sweep_rollback {
	bool (*run)(void *context, const char *run_dir);
	void *context;
};

/* A new journal in the run directory, or -1. */
int sweep_open_journal(struct arena *, const char *run_dir);
/* In place of a janitor that was killed: ends and removes what its journal names, and wipes. */
void sweep_own_run(const struct agent *);
/* The same for a process that has the run's directory locked already. */
void sweep_held_run(const struct agent *, const struct run_lock *);
/*
 * Does so for every abandoned run of this user in the agent's thin directory, and in those in the
 * colon-separated `parents`. A session that wipes also removes its master's cached thins there.
 */
void sweep_all(const struct agent *, const char *parents, struct sweep_rollback);

#endif
