/* service.*: daemons, and whether they start at boot. */
#ifndef THINCTL_STATES_SERVICE_FAMILY_H
#define THINCTL_STATES_SERVICE_FAMILY_H

#include "thin/function.h"
#include "thin/state.h"

extern const struct state_def service_states[];
extern const struct function_def service_functions[];

#endif
