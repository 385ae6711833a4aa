#include "states/families.h"
#include "states/file/family.h"
#include "states/file/functions/tables.h"

const struct family family_file = {
	STATE_TABLES(file_cached_states, file_copy_states, file_decode_states,
	    file_directory_states, file_link_states, file_managed_states, file_node_states,
	    file_presence_states, file_prune_states, file_recurse_states, file_retention_states,
	    file_tidy_states, file_touch_states),
	FUNCTION_TABLES(file_attribute_functions, file_backup_functions, file_change_functions,
	    file_cp_functions, file_find_functions, file_info_functions, file_node_functions,
	    file_prune_functions, file_read_functions, file_source_functions, file_touch_functions,
	    file_write_functions),
};
