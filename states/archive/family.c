#include "states/families.h"

const struct family family_archive = { NULL, NULL };
