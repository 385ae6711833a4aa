/* selinux.*: the mode, and the booleans, modules, file contexts and ports of the policy. */
#ifndef THINCTL_STATES_SELINUX_FAMILY_H
#define THINCTL_STATES_SELINUX_FAMILY_H

#include "thin/function.h"
#include "thin/state.h"

extern const struct state_def selinux_label_states[];
extern const struct state_def selinux_module_states[];
extern const struct state_def selinux_port_states[];
extern const struct state_def selinux_switch_states[];
extern const struct function_def selinux_label_functions[];
extern const struct function_def selinux_module_functions[];
extern const struct function_def selinux_port_functions[];
extern const struct function_def selinux_switch_functions[];

#endif
