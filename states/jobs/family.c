#include "states/families.h"
#include "states/jobs/family.h"
#include "thin/family.h"
#include "thin/function.h"

static const struct function_def *const functions[] = { jobs_functions, NULL };

const struct family family_jobs = { NULL, functions };
