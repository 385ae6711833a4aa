/* Which hosts a target selects, as far as that can be told without asking them. */
#ifndef THINCTL_FLEET_JOB_TARGET_H
#define THINCTL_FLEET_JOB_TARGET_H

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/roster/roster.h"
#include "sls/host/host.h"
#include "sls/host/match.h"

struct target_filter;

/* Reads a target once, for any number of hosts. The expression must outlive the result. */
const struct target_filter *target_filter_new(
    struct arena *, const struct job *, const struct target *, struct err *);
/*
 * For the parent, which compiles no pillar and asks no host. It goes by the roster's grains, and by
 * a survey's `facts` unless those are NULL. Returns 1, 0, MATCH_UNKNOWN or -1.
 */
int target_match_roster(
    const struct target_filter *, const char *id, struct value *facts, struct err *);
/* For a worker. The result is MATCH_UNKNOWN only before the host's agent has sent its grains. */
int target_match(struct sls_host *, const struct target *, struct err *);

#endif
