#include "states/families.h"
#include "states/mount/family.h"

const struct family family_mount = {
	STATE_TABLES(mount_states),
	FUNCTION_TABLES(disk_functions, mount_functions),
};
