/* Grains that the host keeps. */
#ifndef THINCTL_STATES_GRAINS_FAMILY_H
#define THINCTL_STATES_GRAINS_FAMILY_H

#include "thin/function.h"
#include "thin/state.h"

extern const struct state_def grains_states[];
extern const struct function_def grains_functions[];
extern const struct function_def grains_program_functions[];

#endif
