#include "states/families.h"
#include "states/grains/family.h"
#include "thin/family.h"
#include "thin/function.h"
#include "thin/state.h"

static const struct state_def *const states[] = { grains_states, NULL };
static const struct function_def *const functions[] = { grains_functions, grains_program_functions,
	NULL };

const struct family family_grains = { states, functions };
