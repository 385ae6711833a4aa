/* pkg.*: the system's packages. */
#ifndef THINCTL_STATES_PKG_FAMILY_H
#define THINCTL_STATES_PKG_FAMILY_H

#include "thin/state.h"

extern const struct state_def pkg_states[];

#endif
