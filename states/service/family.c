#include "states/families.h"
#include "states/service/family.h"
#include "thin/family.h"
#include "thin/function.h"
#include "thin/state.h"

static const struct state_def *const states[] = { service_states, NULL };
static const struct function_def *const functions[] = { service_functions, NULL };

const struct family family_service = { states, functions };
