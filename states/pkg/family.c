#include "data/value.h"
#include "states/families.h"
#include "states/pkg/family.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/managers/options.h"
#include "thin/family.h"
#include "thin/function.h"
#include "thin/state.h"

static const struct state_def *const states[] = { debconf_states, pkg_hold_states,
	pkg_installed_states, pkg_states, pkgrepo_states, NULL };
static const struct function_def *const functions[] = { debconf_functions, pkg_change_functions,
	pkg_content_functions, pkg_key_functions, pkg_query_functions, pkg_repo_functions, NULL };

const struct family family_pkg = { states, functions };

const struct pkg_database *
pkg_begin(struct state *st, const struct pkg_options *options, struct pkg *p)
{
	return pkg_open_for_state(st, options, p) < 0 ? NULL : pkg_database(p);
}

bool
pkg_none_listed(const struct value *pkgs)
{
	return value_is_sequence(pkgs) && pkgs->len == 0;
}
