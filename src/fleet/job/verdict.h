/*
 * The master's part in --guard and --rollback. A host rolls a run back unless the master tells it
 * to commit, and the result goes by what the host then reports.
 */
#ifndef THINCTL_FLEET_JOB_VERDICT_H
#define THINCTL_FLEET_JOB_VERDICT_H

#include <stdbool.h>

#include "base/err.h"
#include "fleet/job/result.h"
#include "fleet/session/session.h"

struct verdict {
	bool is_due; /* states have run under one of those options, and are not kept yet */
	bool commits;
	bool is_for_failure; /* it is to roll back because a state has failed */
	const char *reason; /* why it does not commit; NULL if only the host can tell */
};

/* Decides, with a new login for --guard, and tells the host. Call it before session_close(). */
struct verdict verdict_give(struct session *, const struct job_result *);
/* The same in the middle of a run, before a reboot. It fails if the host is not to commit. */
int verdict_commit_early(struct session *, bool has_failed, struct err *);
/* After session_close(): fails the host unless it has committed, and says what was rolled back. */
void verdict_report(const struct session *, struct verdict, struct job_result *);

#endif
