#include "states/command/family.h"
#include "states/families.h"
#include "thin/family.h"
#include "thin/function.h"
#include "thin/state.h"

static const struct state_def *const states[] = { cmd_states, environ_states, module_states, NULL };
static const struct function_def *const functions[] = { cmd_functions, environ_functions, NULL };

const struct family family_command = { states, functions };
