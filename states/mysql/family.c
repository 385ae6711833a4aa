#include "states/families.h"
#include "states/mysql/family.h"

const struct family family_mysql = {
	STATE_TABLES(
	    mysql_database_states, mysql_grants_states, mysql_query_states, mysql_user_states),
	FUNCTION_TABLES(mysql_database_functions, mysql_grants_functions, mysql_query_functions,
	    mysql_server_functions, mysql_user_functions),
};
