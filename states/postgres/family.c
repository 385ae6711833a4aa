#include "states/families.h"
#include "states/postgres/family.h"

const struct family family_postgres = {
	STATE_TABLES(pg_cluster_states, pg_database_states, pg_extension_states,
	    pg_privileges_states, pg_role_states, pg_schema_states, pg_tablespace_states),
	FUNCTION_TABLES(pg_cluster_functions, pg_database_functions, pg_extension_functions,
	    pg_privileges_functions, pg_role_functions, pg_schema_functions,
	    pg_tablespace_functions),
};
