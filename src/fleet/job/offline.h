/* A job with --offline: what takes the place of the login, and what becomes of the result. */
#ifndef THINCTL_FLEET_JOB_OFFLINE_H
#define THINCTL_FLEET_JOB_OFFLINE_H

#include "base/arena.h"
#include "base/err.h"
#include "fleet/job/job.h"
#include "fleet/job/result.h"
#include "fleet/roster/host_settings.h"
#include "sls/host/host.h"

/* Gives the host the grains that are known, and cuts it off from the other hosts. */
int offline_prepare(
    struct sls_host *, const struct job *, const struct roster_host *, struct err *);
/* Whether the target selects the host: 1, 0, or -1 if that cannot be told. */
int offline_match(struct sls_host *, const struct job *, const struct roster_host *, struct err *);
/* Lets grains.items and grains.ls show the grains that are known, and name the others. */
void offline_allow_listing(struct sls_host *, const char *function);
/* A result that rests on something that only the host knows becomes a failure that says so. */
struct job_result offline_judge(
    struct arena *, const struct sls_host *, const char *function, struct job_result);

#endif
