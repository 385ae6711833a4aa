/* file.*: files, directories and links. */
#ifndef THINCTL_STATES_FILE_FAMILY_H
#define THINCTL_STATES_FILE_FAMILY_H

#include "thin/state.h"

extern const struct state_def file_managed_states[];
extern const struct state_def file_directory_states[];

#endif
