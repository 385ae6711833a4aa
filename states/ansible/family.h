/* ansible.*: Ansible modules as states and as a function. */
#ifndef THINCTL_STATES_ANSIBLE_FAMILY_H
#define THINCTL_STATES_ANSIBLE_FAMILY_H

#include "thin/function.h"
#include "thin/state.h"

extern const struct state_def ansible_states[];
extern const struct function_def ansible_functions[];

#endif
