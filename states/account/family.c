#include "states/account/family.h"
#include "states/families.h"

const struct family family_account = {
	STATE_TABLES(account_absent_states, group_present_states, known_hosts_states,
	    ssh_auth_states, user_present_states),
	FUNCTION_TABLES(account_info_functions, group_functions, known_hosts_functions,
	    own_keys_functions, shadow_functions, ssh_auth_functions, user_functions),
};
