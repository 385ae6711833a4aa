#include "states/ansible/family.h"
#include "states/families.h"
#include "thin/family.h"
#include "thin/function.h"
#include "thin/state.h"

static const struct state_def *const states[] = { ansible_states, NULL };
static const struct function_def *const functions[] = { ansible_functions, NULL };

const struct family family_ansible = { states, functions };
