/* The grains of salt://_grains: from Salt's Python files, and from programs that print JSON. */
#ifndef THINCTL_SLS_PLAN_GRAIN_PROGRAMS_H
#define THINCTL_SLS_PLAN_GRAIN_PROGRAMS_H

#include "base/err.h"
#include "sls/host/host.h"

/* Has the agent run them, and adds what they give to the host's grains. */
int grain_programs_run(struct sls_host *, struct err *);

#endif
