/* Runs a job on many hosts, each in a worker process of its own. */
#ifndef THINCTL_FLEET_POOL_FLEET_H
#define THINCTL_FLEET_POOL_FLEET_H

#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/pool/interrupt.h"
#include "fleet/roster/host_settings.h"
#include "fleet/roster/roster.h"

/* What the operator gets to see, and is asked. No argument outlives its call. */
struct audience {
	void *context;
	void (*started)(void *context, const struct roster_host *);
	/* An event of sls/host/host.h's observer. */
	void (*progressed)(void *context, const struct roster_host *, const struct value *event);
	/* Called once for every host. */
	void (*finished)(void *context, const struct roster_host *, struct job_result);
	/* Called before each wait. Returns when it wants to be called again at the latest. */
	int64_t (*idle)(void *context);
	/* `question` has `prompt`, `echo`, and a `key` if one answer serves every host. */
	const char *(*ask)(
	    void *context, const struct roster_host *, const struct value *question, struct err *);
};

struct fanout {
	const struct job *job;
	struct roster roster;
	size_t max_procs;
	size_t batch_size; /* 0: no waves */
	double batch_wait;
	size_t max_failures; /* once so many hosts have failed, no other starts; 0 for no limit */
	size_t failures; /* that count towards it already */
	struct interrupt *interrupt;
	struct audience audience;
};

void fanout_run(const struct fanout *);

#endif
