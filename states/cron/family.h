/* cron.*: the entries and variables in users' crontabs. */
#ifndef THINCTL_STATES_CRON_FAMILY_H
#define THINCTL_STATES_CRON_FAMILY_H

#include "thin/function.h"
#include "thin/state.h"

extern const struct state_def cron_file_states[];
extern const struct state_def cron_states[];
extern const struct function_def cron_functions[];

#endif
