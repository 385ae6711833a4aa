/* What a bundle holds for one host, worked out without that host. */
#ifndef THINCTL_BUNDLE_BUILD_PACK_H
#define THINCTL_BUNDLE_BUILD_PACK_H

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "sls/host/host.h"

/*
 * Returns a dict of `data`, which goes into the bundle, `has_secrets`, and what foresee_states()
 * adds. Returns None if the job's target turns out not to select the host.
 */
struct value *pack_host(
    struct sls_host *, const struct job *, const struct roster_host *, struct err *);

#endif
