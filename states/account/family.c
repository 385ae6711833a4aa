#include "states/families.h"

const struct family family_account = { NULL, NULL };
