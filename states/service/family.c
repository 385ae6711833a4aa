#include "states/families.h"

const struct family family_service = { NULL, NULL };
