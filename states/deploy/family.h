/* git.*, pip.* and virtualenv.*: putting an application's code in place. */
#ifndef THINCTL_STATES_DEPLOY_FAMILY_H
#define THINCTL_STATES_DEPLOY_FAMILY_H

#include "thin/function.h"
#include "thin/state.h"

extern const struct state_def git_latest_states[];
extern const struct state_def git_states[];
extern const struct state_def git_config_states[];
extern const struct state_def pip_states[];
extern const struct state_def virtualenv_states[];
extern const struct function_def git_functions[];
extern const struct function_def git_remote_functions[];
extern const struct function_def git_config_functions[];
extern const struct function_def pip_functions[];
extern const struct function_def virtualenv_functions[];

#endif
