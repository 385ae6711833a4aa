/* test.* and sys.*: states and functions for trying trees and connections out. */
#ifndef THINCTL_STATES_TEST_FAMILY_H
#define THINCTL_STATES_TEST_FAMILY_H

#include "thin/function.h"
#include "thin/state.h"

extern const struct state_def test_states[];
extern const struct function_def test_functions[];
extern const struct function_def sys_functions[];

#endif
