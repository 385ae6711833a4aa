#include "states/families.h"
#include "states/grains/family.h"

const struct family family_grains = {
	STATE_TABLES(grains_states),
	FUNCTION_TABLES(grains_functions, grains_program_functions),
};
