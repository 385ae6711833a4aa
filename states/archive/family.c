#include "states/archive/family.h"
#include "states/families.h"

const struct family family_archive = {
	STATE_TABLES(archive_states),
	FUNCTION_TABLES(archive_functions, archive_program_functions, archive_zip_functions),
};
