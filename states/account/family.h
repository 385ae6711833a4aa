/* user.*, group.*, shadow.* and ssh*.*: accounts and their keys. */
#ifndef THINCTL_STATES_ACCOUNT_FAMILY_H
#define THINCTL_STATES_ACCOUNT_FAMILY_H

#include "thin/function.h"
#include "thin/state.h"

extern const struct state_def account_absent_states[];
extern const struct state_def group_present_states[];
extern const struct state_def known_hosts_states[];
extern const struct state_def ssh_auth_states[];
extern const struct state_def user_present_states[];

extern const struct function_def account_info_functions[];
extern const struct function_def group_functions[];
extern const struct function_def known_hosts_functions[];
extern const struct function_def own_keys_functions[];
extern const struct function_def shadow_functions[];
extern const struct function_def ssh_auth_functions[];
extern const struct function_def user_functions[];

#endif
