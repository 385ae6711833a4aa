/*
 * An orchestration's worker checks each order of sls/host/steps.h, matches its target against the
 * roster, and hands it to the parent. fleet/orchestrate/ runs it there.
 */
#ifndef THINCTL_FLEET_JOB_ORDERS_H
#define THINCTL_FLEET_JOB_ORDERS_H

#include "base/arena.h"
#include "fleet/job/job.h"
#include "fleet/session/session.h"
#include "fleet/session/worker.h"
#include "sls/host/steps.h"

/* The job and the session, which need not be open yet, must outlast the result. */
struct sls_steps orders_open(struct arena *, const struct job *, struct session *, struct worker *);

#endif
