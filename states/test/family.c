#include "states/families.h"
#include "states/test/family.h"

const struct family family_test = {
	STATE_TABLES(test_states),
	FUNCTION_TABLES(sys_functions, test_functions),
};
