/* jobs.*: following up what --async has started. */
#ifndef THINCTL_STATES_JOBS_FAMILY_H
#define THINCTL_STATES_JOBS_FAMILY_H

#include "thin/function.h"

extern const struct function_def jobs_functions[];

#endif
