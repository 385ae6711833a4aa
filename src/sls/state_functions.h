/* The state.* functions: from the command line's arguments to a run, or to what a run would be. */
#ifndef THINCTL_SLS_STATE_FUNCTIONS_H
#define THINCTL_SLS_STATE_FUNCTIONS_H

#include "sls/function.h"

extern const struct sls_function sls_state_functions[];

bool sls_function_runs_states(const char *name);

#endif
