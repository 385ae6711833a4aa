#include "states/families.h"
#include "states/pkg/family.h"
#include "thin/family.h"
#include "thin/state.h"

static const struct state_def *const states[] = { pkg_states, NULL };

const struct family family_pkg = { states, NULL };
