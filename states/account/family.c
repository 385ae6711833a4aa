#include "states/account/family.h"
#include "states/families.h"
#include "thin/family.h"
#include "thin/function.h"

static const struct function_def *const functions[] = { account_info_functions, NULL };

const struct family family_account = { NULL, functions };
