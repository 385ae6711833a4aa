/* host.* and hosts.*: the names and addresses in the hosts file. */
#ifndef THINCTL_STATES_HOSTS_FAMILY_H
#define THINCTL_STATES_HOSTS_FAMILY_H

#include "thin/function.h"
#include "thin/state.h"

extern const struct state_def host_states[];
extern const struct function_def hosts_functions[];

#endif
