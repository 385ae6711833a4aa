/* Compiles a host's pillar into its `pillar` and `pillar_errors`. What did render is kept. */
#ifndef THINCTL_SLS_PILLAR_PILLAR_H
#define THINCTL_SLS_PILLAR_PILLAR_H

#include "base/err.h"
#include "data/value.h"
#include "sls/host/host.h"

void pillar_compile(struct sls_host *);
/* The only environment that the host's pillar comes from, or NULL for all. */
const char *pillar_environment(const struct sls_host *);
/* Compiles and merges other trees than the pillar roots. Each is a dict such as pillar_roots. */
struct value *pillar_of_trees(struct sls_host *, const struct value *trees, struct err *);

#endif
