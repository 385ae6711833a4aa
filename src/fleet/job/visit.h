/* What a worker does for its host: select it, log in, run the job and end the session. */
#ifndef THINCTL_FLEET_JOB_VISIT_H
#define THINCTL_FLEET_JOB_VISIT_H

#include "base/arena.h"
#include "fleet/job/job.h"
#include "fleet/job/result.h"
#include "fleet/roster/host_settings.h"
#include "fleet/session/worker.h"

/* Returns once the host has cleaned up, or is lost. */
struct job_result visit_host(
    struct arena *, struct worker *, const struct job *, const struct roster_host *);

#endif
