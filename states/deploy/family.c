#include "states/deploy/family.h"
#include "states/families.h"

const struct family family_deploy = {
	STATE_TABLES(
	    git_latest_states, git_states, git_config_states, pip_states, virtualenv_states),
	FUNCTION_TABLES(git_functions, git_remote_functions, git_config_functions, pip_functions,
	    virtualenv_functions),
};
