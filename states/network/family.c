#include "states/families.h"
#include "states/network/family.h"
#include "thin/family.h"
#include "thin/function.h"
#include "thin/state.h"

static const struct state_def *const states[] = { http_states, NULL };
static const struct function_def *const functions[] = { dns_functions, http_functions,
	network_functions, time_functions, NULL };

const struct family family_network = { states, functions };
