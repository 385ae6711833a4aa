#include "states/families.h"
#include "states/file/family.h"
#include "thin/family.h"
#include "thin/state.h"

static const struct state_def *const states[] = { file_directory_states, file_managed_states,
	NULL };

const struct family family_file = { states, NULL };
