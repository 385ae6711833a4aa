#include "states/edit/family.h"
#include "states/families.h"

const struct family family_edit = {
	STATE_TABLES(edit_accumulated_states, edit_append_states, edit_block_states,
	    edit_comment_states, edit_ini_states, edit_keyvalue_states, edit_line_states,
	    edit_patch_states, edit_replace_states, edit_serialize_states),
	FUNCTION_TABLES(edit_block_functions, edit_comment_functions, edit_ini_functions,
	    edit_line_functions, edit_patch_functions, edit_replace_functions,
	    edit_serializer_functions),
};
