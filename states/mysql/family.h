/* mysql_*: what a MariaDB or MySQL server holds. */
#ifndef THINCTL_STATES_MYSQL_FAMILY_H
#define THINCTL_STATES_MYSQL_FAMILY_H

#include "thin/function.h"
#include "thin/state.h"

extern const struct state_def mysql_database_states[];
extern const struct state_def mysql_grants_states[];
extern const struct state_def mysql_query_states[];
extern const struct state_def mysql_user_states[];

extern const struct function_def mysql_database_functions[];
extern const struct function_def mysql_grants_functions[];
extern const struct function_def mysql_query_functions[];
extern const struct function_def mysql_server_functions[];
extern const struct function_def mysql_user_functions[];

#endif
