/* postgres_*: what a PostgreSQL server holds, and its clusters. */
#ifndef THINCTL_STATES_POSTGRES_FAMILY_H
#define THINCTL_STATES_POSTGRES_FAMILY_H

#include "thin/function.h"
#include "thin/state.h"

extern const struct state_def pg_cluster_states[];
extern const struct state_def pg_database_states[];
extern const struct state_def pg_extension_states[];
extern const struct state_def pg_privileges_states[];
extern const struct state_def pg_role_states[];
extern const struct state_def pg_schema_states[];
extern const struct state_def pg_tablespace_states[];

extern const struct function_def pg_cluster_functions[];
extern const struct function_def pg_database_functions[];
extern const struct function_def pg_extension_functions[];
extern const struct function_def pg_privileges_functions[];
extern const struct function_def pg_role_functions[];
extern const struct function_def pg_schema_functions[];
extern const struct function_def pg_tablespace_functions[];

#endif
