/*
 * mine.get across the roster. A worker has the parent survey the other hosts, each once a run and
 * in a worker of its own.
 */
#ifndef THINCTL_FLEET_JOB_MINE_H
#define THINCTL_FLEET_JOB_MINE_H

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/session/worker.h"
#include "sls/host/host.h"

struct mine_client {
	struct worker *worker;
	const struct job *job;
	struct sls_host *host;
};

/* An `sls_mine`, with a client for its context. */
struct value *mine_gather(
    void *client, struct arena *, const struct sls_mine_query *, struct err *);
/* In a survey's worker: all that the others may want to know of this host. */
struct value *mine_survey(struct sls_host *, const struct value *order, struct err *);

#endif
