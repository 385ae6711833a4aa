/* file.* and cp.*: files, directories and links. */
#ifndef THINCTL_STATES_FILE_FAMILY_H
#define THINCTL_STATES_FILE_FAMILY_H

#include "thin/function.h"
#include "thin/state.h"

extern const struct state_def file_managed_states[];
extern const struct state_def file_directory_states[];

extern const struct function_def file_info_functions[];
extern const struct function_def file_read_functions[];

#endif
