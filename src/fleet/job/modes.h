/* What a job's arguments say about how it runs. That must be known before the login. */
#ifndef THINCTL_FLEET_JOB_MODES_H
#define THINCTL_FLEET_JOB_MODES_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "fleet/job/job.h"

/* Sets `test`. It fails if a dry run `is_asked_for`, and the job cannot be one. */
int modes_decide_dry_run(struct arena *, struct job *, bool is_asked_for, struct err *);
/* Sets `lock`. `queues` is whether it waits for a busy host, unless an argument says so. */
int modes_decide_lock(struct arena *, struct job *, bool queues, struct err *);

#endif
