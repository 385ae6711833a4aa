#include "states/cron/family.h"
#include "states/families.h"

const struct family family_cron = {
	STATE_TABLES(cron_file_states, cron_states),
	FUNCTION_TABLES(cron_functions),
};
