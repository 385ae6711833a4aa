/* file.* and cp.*: files, directories and links. */
#ifndef THINCTL_STATES_FILE_FAMILY_H
#define THINCTL_STATES_FILE_FAMILY_H

#include "data/args.h"
#include "thin/function.h"
#include "thin/state.h"

#define DAY_SECONDS 86400

/* Rows for the arguments that several of Salt's file states take for Windows. */
#define WINDOWS_ROWS \
	ARG_WITHOUT_EFFECT("win_owner", "it is for Windows"), \
	    ARG_WITHOUT_EFFECT("win_perms", "it is for Windows"), \
	    ARG_WITHOUT_EFFECT("win_deny_perms", "it is for Windows"), \
	    ARG_WITHOUT_EFFECT("win_inheritance", "it is for Windows"), \
	    ARG_WITHOUT_EFFECT("win_perms_reset", "it is for Windows")

extern const struct state_def file_cached_states[];
extern const struct state_def file_copy_states[];
extern const struct state_def file_decode_states[];
extern const struct state_def file_directory_states[];
extern const struct state_def file_link_states[];
extern const struct state_def file_managed_states[];
extern const struct state_def file_node_states[];
extern const struct state_def file_presence_states[];
extern const struct state_def file_prune_states[];
extern const struct state_def file_recurse_states[];
extern const struct state_def file_retention_states[];
extern const struct state_def file_tidy_states[];
extern const struct state_def file_touch_states[];

extern const struct function_def file_node_functions[];
extern const struct function_def file_prune_functions[];
extern const struct function_def file_touch_functions[];

#endif
