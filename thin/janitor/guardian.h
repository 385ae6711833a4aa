/*
 * The janitor's part in --guard and --rollback. A run is rolled back unless the master commits it
 * in time. Any session also finishes the rollback of a run that it finds abandoned.
 */
#ifndef THINCTL_THIN_JANITOR_GUARDIAN_H
#define THINCTL_THIN_JANITOR_GUARDIAN_H

#include <stdbool.h>
#include <stdint.h>

#include "base/err.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/janitor/relay.h"
#include "thin/janitor/run_lock.h"

struct guardian {
	struct agent *agent;
	struct relay *relay;
	struct run_lock *lock;
	/* Lets the janitor deal with whatever happens within that many seconds. */
	void (*turn)(void *janitor, double seconds);
	void *janitor;
	int watcher; /* see watcher.h; -1 without those options */
	int64_t signalled; /* when the janitor was told to end, or 0 */
	bool committed;
	bool is_unsettled; /* the watcher or a later run is to finish the rollback, and clean up */
	struct value *summary; /* of a finished rollback */
};

/* After the agent has ended well: waits until the master has decided, or the time is up. */
void guardian_await_verdict(struct guardian *);
/* Commits or rolls back. Nothing of the run may be running any more. */
int guardian_settle(struct guardian *, struct err *);
/* Adds the outcome to the janitor's report. */
void guardian_report(const struct guardian *, struct value *report);

/* A `sweep_rollback`. It tells the operator what it has done. */
bool guardian_recover(void *guardian, const char *run_dir);

#endif
