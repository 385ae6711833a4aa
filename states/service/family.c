#include "states/families.h"
#include "states/service/family.h"

const struct family family_service = {
	STATE_TABLES(service_states),
	FUNCTION_TABLES(service_functions),
};
