#include "states/deploy/family.h"
#include "states/families.h"
#include "thin/family.h"
#include "thin/function.h"
#include "thin/state.h"

static const struct state_def *const states[] = { git_latest_states, git_states, git_config_states,
	pip_states, virtualenv_states, NULL };
static const struct function_def *const functions[] = { git_functions, git_remote_functions,
	git_config_functions, pip_functions, virtualenv_functions, NULL };

const struct family family_deploy = { states, functions };
