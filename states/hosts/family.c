#include "states/families.h"
#include "states/hosts/family.h"

const struct family family_hosts = {
	STATE_TABLES(host_states),
	FUNCTION_TABLES(hosts_functions),
};
