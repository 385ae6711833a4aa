/* The tables of the execution functions that have no state beside them. */
#ifndef THINCTL_STATES_FILE_FUNCTIONS_TABLES_H
#define THINCTL_STATES_FILE_FUNCTIONS_TABLES_H

#include "thin/function.h"

extern const struct function_def file_attribute_functions[];
extern const struct function_def file_backup_functions[];
extern const struct function_def file_change_functions[];
extern const struct function_def file_cp_functions[];
extern const struct function_def file_find_functions[];
extern const struct function_def file_info_functions[];
extern const struct function_def file_read_functions[];
extern const struct function_def file_source_functions[];
extern const struct function_def file_write_functions[];

#endif
