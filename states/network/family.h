/* What a host knows about its network, and what it can find out over it. */
#ifndef THINCTL_STATES_NETWORK_FAMILY_H
#define THINCTL_STATES_NETWORK_FAMILY_H

#include "thin/function.h"
#include "thin/state.h"

extern const struct function_def network_functions[];
extern const struct function_def dns_functions[];
extern const struct function_def http_functions[];
extern const struct function_def time_functions[];
extern const struct state_def http_states[];

#endif
