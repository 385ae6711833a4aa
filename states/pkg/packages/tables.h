/* The pkg.* states, and the pkg.* functions that are about packages. */
#ifndef THINCTL_STATES_PKG_PACKAGES_TABLES_H
#define THINCTL_STATES_PKG_PACKAGES_TABLES_H

#include "thin/function.h"
#include "thin/state.h"

extern const struct state_def pkg_hold_states[];
extern const struct state_def pkg_installed_states[];
extern const struct state_def pkg_states[];

extern const struct function_def pkg_change_functions[];
extern const struct function_def pkg_content_functions[];
extern const struct function_def pkg_query_functions[];

#endif
