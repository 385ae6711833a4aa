#include "states/account/family.h"
#include "states/families.h"
#include "thin/family.h"
#include "thin/function.h"
#include "thin/state.h"

static const struct state_def *const states[] = { account_absent_states, group_present_states,
	known_hosts_states, ssh_auth_states, user_present_states, NULL };
static const struct function_def *const functions[] = { account_info_functions, group_functions,
	known_hosts_functions, own_keys_functions, shadow_functions, ssh_auth_functions,
	user_functions, NULL };

const struct family family_account = { states, functions };
