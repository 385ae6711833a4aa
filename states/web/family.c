#include "states/families.h"
#include "states/web/family.h"

const struct family family_web = {
	STATE_TABLES(apache_config_states, apache_part_states, htpasswd_states),
	FUNCTION_TABLES(apache_config_functions, apache_part_functions, apachectl_functions,
	    htpasswd_functions),
};
