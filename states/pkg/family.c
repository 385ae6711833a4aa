/*
 * pkg.*, pkgrepo.* and debconf.*. Each has a folder, and all three build on managers/, which drives
 * apt, dnf, yum, zypper, pacman and apk.
 */

#include "states/families.h"
#include "states/pkg/debconf/debconf.h"
#include "states/pkg/packages/tables.h"
#include "states/pkg/repo/apt_keys.h"
#include "states/pkg/repo/repo.h"
#include "thin/family.h"
#include "thin/function.h"
#include "thin/state.h"

static const struct state_def *const states[] = { debconf_states, pkg_hold_states,
	pkg_installed_states, pkg_states, pkgrepo_states, NULL };
static const struct function_def *const functions[] = { debconf_functions, pkg_change_functions,
	pkg_content_functions, pkg_key_functions, pkg_query_functions, pkg_repo_functions, NULL };

const struct family family_pkg = { states, functions };
