/* cmd.*, module.* and environ.*: the user's own commands and calls, and their environment. */
#ifndef THINCTL_STATES_COMMAND_FAMILY_H
#define THINCTL_STATES_COMMAND_FAMILY_H

#include "thin/function.h"
#include "thin/state.h"

extern const struct state_def cmd_states[];
extern const struct state_def environ_states[];
extern const struct state_def module_states[];
extern const struct function_def cmd_functions[];
extern const struct function_def environ_functions[];

/* What a state does by itself if its work is all in its `watch`: nothing. */
int command_wait(struct state *, const void *args);

#endif
