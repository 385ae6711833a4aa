#include "states/archive/family.h"
#include "thin/family.h"
#include "thin/function.h"
#include "thin/state.h"

static const struct state_def *const states[] = { archive_states, NULL };
static const struct function_def *const functions[] = { archive_functions,
	archive_program_functions, NULL };

const struct family family_archive = { states, functions };
