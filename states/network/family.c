#include "states/families.h"
#include "states/network/family.h"

const struct family family_network = {
	STATE_TABLES(http_states),
	FUNCTION_TABLES(dns_functions, http_functions, network_functions, time_functions),
};
