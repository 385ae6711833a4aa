/* The settings of the system itself, from crontabs to mounts, and reports on it. */
#ifndef THINCTL_STATES_SYSTEM_FAMILY_H
#define THINCTL_STATES_SYSTEM_FAMILY_H

#include "thin/function.h"
#include "thin/state.h"

extern const struct state_def alias_states[];
extern const struct state_def alternatives_states[];
extern const struct state_def cron_file_states[];
extern const struct state_def cron_states[];
extern const struct state_def host_states[];
extern const struct state_def kmod_states[];
extern const struct state_def locale_states[];
extern const struct state_def mount_states[];
extern const struct state_def sysctl_states[];
extern const struct state_def timezone_states[];

extern const struct function_def alias_functions[];
extern const struct function_def alternatives_functions[];
extern const struct function_def cron_functions[];
extern const struct function_def disk_functions[];
extern const struct function_def hosts_functions[];
extern const struct function_def kmod_functions[];
extern const struct function_def locale_functions[];
extern const struct function_def mount_functions[];
extern const struct function_def status_functions[];
extern const struct function_def sysctl_functions[];
extern const struct function_def system_functions[];
extern const struct function_def timezone_functions[];

#endif
