/* Calls a job's function for a host that is ready for it, and judges what it returns. */
#ifndef THINCTL_FLEET_JOB_CALL_H
#define THINCTL_FLEET_JOB_CALL_H

#include "base/arena.h"
#include "fleet/job/job.h"
#include "fleet/job/result.h"
#include "fleet/session/worker.h"
#include "sls/host/host.h"

struct job_result call_for_job(
    struct arena *, struct worker *, const struct job *, struct sls_host *);

#endif
