#include "states/families.h"
#include "states/test/family.h"
#include "thin/family.h"
#include "thin/function.h"
#include "thin/state.h"

static const struct state_def *const states[] = { test_states, NULL };
static const struct function_def *const functions[] = { sys_functions, test_functions, NULL };

const struct family family_test = { states, functions };
