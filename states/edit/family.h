/* The file states that change part of a file, file.serialize, and ini.*. */
#ifndef THINCTL_STATES_EDIT_FAMILY_H
#define THINCTL_STATES_EDIT_FAMILY_H

#include "data/args.h"
#include "thin/function.h"
#include "thin/state.h"

extern const struct state_def edit_accumulated_states[];
extern const struct state_def edit_append_states[];
extern const struct state_def edit_block_states[];
extern const struct state_def edit_comment_states[];
extern const struct state_def edit_ini_states[];
extern const struct state_def edit_keyvalue_states[];
extern const struct state_def edit_line_states[];
extern const struct state_def edit_patch_states[];
extern const struct state_def edit_replace_states[];
extern const struct state_def edit_serialize_states[];

extern const struct function_def edit_block_functions[];
extern const struct function_def edit_comment_functions[];
extern const struct function_def edit_ini_functions[];
extern const struct function_def edit_line_functions[];
extern const struct function_def edit_patch_functions[];
extern const struct function_def edit_replace_functions[];
extern const struct function_def edit_serializer_functions[];

#endif
