/* The roster's ssh_pre_flight: a script that prepares a host for its first run. */
#ifndef THINCTL_THIN_SERVE_PRE_FLIGHT_H
#define THINCTL_THIN_SERVE_PRE_FLIGHT_H

#include "data/value.h"
#include "thin/agent.h"

/* Runs `script` with `args`. Returns the grains as they are afterwards, as a greeting has them. */
struct value *pre_flight_run(struct task *, const struct value *request);

#endif
