#include "states/families.h"

const struct family family_system = { NULL, NULL };
