/*
 * pkg.*, pkgrepo.* and debconf.*. Each has a folder, and all three build on managers/, which drives
 * apt, dnf, yum, zypper, pacman and apk.
 */

#include "states/families.h"
#include "states/pkg/debconf/debconf.h"
#include "states/pkg/packages/tables.h"
#include "states/pkg/repo/apt_keys.h"
#include "states/pkg/repo/repo.h"

const struct family family_pkg = {
	STATE_TABLES(
	    debconf_states, pkg_hold_states, pkg_installed_states, pkg_states, pkgrepo_states),
	FUNCTION_TABLES(debconf_functions, pkg_change_functions, pkg_content_functions,
	    pkg_key_functions, pkg_query_functions, pkg_repo_functions),
};
