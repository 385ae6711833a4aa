#include "states/command/family.h"
#include "states/families.h"

const struct family family_command = {
	STATE_TABLES(cmd_states, environ_states, module_states),
	FUNCTION_TABLES(cmd_functions, environ_functions),
};
