/* The programs in salt://_grains, which add grains by printing JSON. */
#ifndef THINCTL_SLS_PLAN_GRAIN_PROGRAMS_H
#define THINCTL_SLS_PLAN_GRAIN_PROGRAMS_H

#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"
#include "sls/host/host.h"

/* Has the agent run them, and adds what they print to the host's grains. */
int grain_programs_run(struct sls_host *, struct err *);
/* A line for each of Salt's Python grain files, which cannot be run. */
struct value *grain_programs_refusals(struct sls_host *) NONNULL_RESULT;

#endif
