/* mount.* and disk.*: file systems, swap and the fstab. */
#ifndef THINCTL_STATES_MOUNT_FAMILY_H
#define THINCTL_STATES_MOUNT_FAMILY_H

#include "thin/function.h"
#include "thin/state.h"

extern const struct state_def mount_states[];
extern const struct function_def disk_functions[];
extern const struct function_def mount_functions[];

#endif
