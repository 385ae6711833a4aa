/* -r: a shell command for a host that may have no use for the thin. */
#ifndef THINCTL_FLEET_RAW_H
#define THINCTL_FLEET_RAW_H

#include "base/arena.h"
#include "fleet/host_settings.h"
#include "fleet/job.h"
#include "fleet/worker.h"

/* The value has `retcode`, `stdout` and `stderr`. */
struct job_result raw_run(
    struct arena *, struct worker *, const struct job *, const struct roster_host *);

#endif
