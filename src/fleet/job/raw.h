/* -r: runs a shell command without the thin, so the host needs nothing but sh. */
#ifndef THINCTL_FLEET_JOB_RAW_H
#define THINCTL_FLEET_JOB_RAW_H

#include "base/arena.h"
#include "fleet/job/job.h"
#include "fleet/job/result.h"
#include "fleet/roster/host_settings.h"
#include "fleet/session/worker.h"

/* The value has `retcode`, `stdout` and `stderr`. */
struct job_result raw_run(
    struct arena *, struct worker *, const struct job *, const struct roster_host *);

#endif
