#include "states/families.h"
#include "states/gpg/family.h"

const struct family family_gpg = {
	STATE_TABLES(gpg_states),
	FUNCTION_TABLES(gpg_key_functions, gpg_message_functions),
};
