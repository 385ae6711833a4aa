#include "states/families.h"

const struct family family_edit = { NULL, NULL };
