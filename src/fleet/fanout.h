/* Runs a job on many hosts, each in a worker process of its own. */
#ifndef THINCTL_FLEET_FANOUT_H
#define THINCTL_FLEET_FANOUT_H

#include <stddef.h>

#include "base/err.h"
#include "fleet/job.h"
#include "fleet/roster.h"

struct fanout {
	const struct job *job;
	struct roster roster;
	size_t max_procs;
	/* Called once for every host, as it finishes. The result lives until it returns. */
	void (*report)(void *context, const struct roster_host *, struct job_result);
	void *context;
};

/* Returns the number of the signal that cut the run short, 0, or -1. */
int fanout_run(const struct fanout *, struct err *);

#endif
