#include "states/families.h"

const struct family family_grains = { NULL, NULL };
