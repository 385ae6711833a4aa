/*
 * pkg.*, pkgrepo.* and debconf.*: the system's packages, where they come from, and their answers.
 */
#ifndef THINCTL_STATES_PKG_FAMILY_H
#define THINCTL_STATES_PKG_FAMILY_H

#include <stdbool.h>

#include "data/value.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/managers/options.h"
#include "thin/function.h"
#include "thin/state.h"

extern const struct state_def debconf_states[];
extern const struct state_def pkg_hold_states[];
extern const struct state_def pkg_installed_states[];
extern const struct state_def pkg_states[];
extern const struct state_def pkgrepo_states[];

extern const struct function_def debconf_functions[];
extern const struct function_def pkg_change_functions[];
extern const struct function_def pkg_content_functions[];
extern const struct function_def pkg_key_functions[];
extern const struct function_def pkg_query_functions[];
extern const struct function_def pkg_repo_functions[];

/* How most states begin: opens the manager, and returns what is installed. */
const struct pkg_database *pkg_begin(struct state *, const struct pkg_options *, struct pkg *);
/* Whether `pkgs` is an empty list, which a template may well come to. */
bool pkg_none_listed(const struct value *pkgs);

#endif
