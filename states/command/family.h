/* cmd.*: the user's own commands. */
#ifndef THINCTL_STATES_COMMAND_FAMILY_H
#define THINCTL_STATES_COMMAND_FAMILY_H

#include "thin/function.h"
#include "thin/state.h"

extern const struct state_def cmd_states[];
extern const struct function_def cmd_functions[];

#endif
