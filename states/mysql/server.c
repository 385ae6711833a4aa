/* The functions that describe a MariaDB or MySQL server. */

#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/mysql/client.h"
#include "states/mysql/family.h"

static struct value *
server_version(struct task *t, const void *args)
{
	const struct value *column = mysql_column(t, args, "SELECT VERSION()");

	if (column == NULL)
		return NULL;
	return column->len > 0 ? column->items[0] : value_none();
}

static struct value *
server_status(struct task *t, const void *args)
{
	const struct value *rows = mysql_rows(t, args, "SHOW STATUS");
	struct value *status = dict_new(t->arena);

	for (size_t i = 0; rows != NULL && i < rows->len; i++)
		dict_set_text(status, mysql_text(rows->items[i], "Variable_name"),
		    mysql_text(rows->items[i], "Value"));
	return rows != NULL ? status : NULL;
}

static struct value *
show_variables(struct task *t, const void *args)
{
	return mysql_rows(t, args, "SHOW VARIABLES");
}

static struct value *
show_global(struct task *t, const void *args)
{
	return mysql_rows(t, args, "SHOW GLOBAL VARIABLES");
}

const struct function_def mysql_server_functions[] = {
	MYSQL_DEFINE("mysql.showglobal", "The server's variables.", mysql_connection_spec,
	    struct mysql_connection, show_global),
	MYSQL_DEFINE("mysql.showvariables", "A session's variables.", mysql_connection_spec,
	    struct mysql_connection, show_variables),
	MYSQL_DEFINE("mysql.status", "The server's counters.", mysql_connection_spec,
	    struct mysql_connection, server_status),
	MYSQL_DEFINE("mysql.version", "The server's version.", mysql_connection_spec,
	    struct mysql_connection, server_version),
	{ .run = NULL },
};
