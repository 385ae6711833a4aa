#include "states/families.h"

const struct family family_network = { NULL, NULL };
