#include "states/families.h"
#include "thin/family.h"

#define ADDRESS_OF_FAMILY(name) &family_##name,

const struct family *const agent_families[] = { EACH_FAMILY(ADDRESS_OF_FAMILY) NULL };
