#include "states/families.h"
#include "thin/family.h"

const struct family *const agent_families[] = {
	&family_command,
	&family_file,
	&family_pkg,
	&family_test,
	NULL,
};
