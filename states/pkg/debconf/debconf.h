/* Answers to the questions of Debian's packages. */
#ifndef THINCTL_STATES_PKG_DEBCONF_DEBCONF_H
#define THINCTL_STATES_PKG_DEBCONF_DEBCONF_H

#include "states/pkg/managers/manager.h"
#include "thin/function.h"
#include "thin/state.h"

extern const struct state_def debconf_states[];
extern const struct function_def debconf_functions[];

/* Loads a file in the format of debconf-set-selections. */
int debconf_load_url(struct pkg *, const char *url);

#endif
