/* A job with --offline: what takes the place of the login, and what becomes of the result. */
#ifndef THINCTL_FLEET_JOB_OFFLINE_H
#define THINCTL_FLEET_JOB_OFFLINE_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"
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
/* Whether a message says that something was not checked. */
bool offline_is_marked(const struct value *message);
/* For what a function that has failed returns: HOST_NOT_CHECKED if it holds no error. */
enum host_outcome offline_outcome(const char *function, const struct value *);
/* A result that rests on something that only the host knows becomes one that says so. */
struct job_result offline_judge(
    struct arena *, const struct sls_host *, const char *function, struct job_result);

#endif
