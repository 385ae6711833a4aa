/* file.* and cp.*: files, directories and links. */
#ifndef THINCTL_STATES_FILE_FAMILY_H
#define THINCTL_STATES_FILE_FAMILY_H

#include "data/args.h"
#include "thin/function.h"
#include "thin/state.h"

#define DAY_SECONDS 86400

/* Rows for the arguments that several of Salt's file states take for Windows. */
#define WINDOWS_ROW(word) ARG_WITHOUT_EFFECT(word, "it is for Windows")
#define WINDOWS_ROWS \
	WINDOWS_ROW("win_owner"), WINDOWS_ROW("win_perms"), WINDOWS_ROW("win_deny_perms"), \
	    WINDOWS_ROW("win_inheritance"), WINDOWS_ROW("win_perms_reset")

extern const struct state_def file_cached_states[];
extern const struct state_def file_copy_states[];
extern const struct state_def file_directory_states[];
extern const struct state_def file_link_states[];
extern const struct state_def file_managed_states[];
extern const struct state_def file_presence_states[];
extern const struct state_def file_prune_states[];
extern const struct state_def file_recurse_states[];
extern const struct state_def file_tidy_states[];

extern const struct function_def file_attribute_functions[];
extern const struct function_def file_backup_functions[];
extern const struct function_def file_change_functions[];
extern const struct function_def file_cp_functions[];
extern const struct function_def file_find_functions[];
extern const struct function_def file_info_functions[];
extern const struct function_def file_presence_functions[];
extern const struct function_def file_prune_functions[];
extern const struct function_def file_read_functions[];
extern const struct function_def file_source_functions[];
extern const struct function_def file_write_functions[];

#endif
