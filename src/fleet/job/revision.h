/* For state.diff: a host as it is compiled from the roots of another revision. */
#ifndef THINCTL_FLEET_JOB_REVISION_H
#define THINCTL_FLEET_JOB_REVISION_H

#include "base/arena.h"
#include "base/err.h"
#include "fleet/job/job.h"
#include "fleet/session/session.h"
#include "sls/host/host.h"

/* The same job with those roots. */
struct job revision_job(struct arena *, const struct job *);
/* Gives `old` the grains of the session's own host, and lets its templates call that agent. */
int revision_join_session(struct sls_host *old, struct session *, struct err *);

#endif
