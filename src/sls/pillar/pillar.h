/* Compiles a host's pillar into its `pillar` and `pillar_errors`. What did render is kept. */
#ifndef THINCTL_SLS_PILLAR_PILLAR_H
#define THINCTL_SLS_PILLAR_PILLAR_H

#include "sls/host/host.h"

void pillar_compile(struct sls_host *);

#endif
