#include "states/families.h"

const struct family family_deploy = { NULL, NULL };
