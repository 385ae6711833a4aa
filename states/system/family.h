/* The tables of the module `system`. */
#ifndef THINCTL_STATES_SYSTEM_FAMILY_H
#define THINCTL_STATES_SYSTEM_FAMILY_H

#include "thin/state.h"

extern const struct state_def system_reboot_states[];

#endif
