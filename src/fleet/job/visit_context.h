/* What a worker keeps while it visits a host, and what it offers the host's templates and states.
 */
#ifndef THINCTL_FLEET_JOB_VISIT_CONTEXT_H
#define THINCTL_FLEET_JOB_VISIT_CONTEXT_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "fleet/job/job.h"
#include "fleet/job/live_output.h"
#include "fleet/job/verdict.h"
#include "fleet/roster/host_settings.h"
#include "fleet/session/session.h"
#include "fleet/session/worker.h"
#include "sls/host/host.h"

struct visit {
	struct arena *arena;
	struct worker *worker;
	const struct job *job;
	const struct roster_host *entry;
	struct sls_host *host;
	struct session session;
	struct live_output output;
	int matches; /* what target_match() has said so far */
	bool has_worked; /* so both sides still remember an earlier job */
	bool had_pre_flight; /* ssh_pre_flight has had its turn in this login */
	bool is_idle; /* its last job has ended, and no further one has begun */
	struct verdict verdict; /* on its latest job */
	/* Opened only for a function that a pillar template calls, or for the master's Python. */
	struct session master_session;
	struct roster_host master_entry;
};

/* It is not open yet. */
struct session visit_new_session(
    const struct visit *, const struct job *, const struct roster_host *);
/* Sets `host`, with its ways to the master's agent, the mine, the steps and the display. */
void visit_describe_host(struct visit *);
int visit_close_master_session(struct visit *, struct err *);

#endif
