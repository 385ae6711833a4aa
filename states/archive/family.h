/* archive.*: tar and zip files. */
#ifndef THINCTL_STATES_ARCHIVE_FAMILY_H
#define THINCTL_STATES_ARCHIVE_FAMILY_H

#include "thin/function.h"
#include "thin/state.h"

extern const struct state_def archive_states[];
extern const struct function_def archive_functions[];
extern const struct function_def archive_program_functions[];
extern const struct function_def archive_zip_functions[];

#endif
