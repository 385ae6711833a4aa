/* mysql_database.*. */

#include <string.h>
#include <strings.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/lib/resource.h"
#include "states/lib/sql.h"
#include "states/mysql/client.h"
#include "states/mysql/database.h"
#include "states/mysql/family.h"

struct database_args {
	struct mysql_connection connection;
	const char *name;
	const char *character_set;
	const char *collate;
};

#define NAME_ROW ARG(struct database_args, name, ARG_TEXT, "the database", .required = true)

static const struct arg_spec present_spec[] = {
	NAME_ROW,
	ARG(struct database_args, character_set, ARG_TEXT, "its default character set"),
	ARG(struct database_args, collate, ARG_TEXT, "its default collation"),
	ARGS_OF(mysql_connection_spec),
	{ 0 },
};

static const struct arg_spec named_spec[] = {
	NAME_ROW,
	ARGS_OF(mysql_connection_spec),
	{ 0 },
};

int
mysql_database_find(
    struct task *t, const struct mysql_connection *c, const char *name, struct value *found)
{
	const struct value *rows = mysql_rows(t, c,
	    "SELECT schema_name AS name, default_character_set_name AS character_set, "
	    "default_collation_name AS `collate`, @@lower_case_table_names AS folds "
	    "FROM information_schema.schemata");

	for (size_t i = 0; rows != NULL && i < rows->len; i++) {
		const struct value *row = rows->items[i];
		bool folds = !value_is_text(dict_get(row, "folds"), "0");

		if ((folds ? strcasecmp : strcmp)(mysql_text(row, "name"), name) == 0) {
			dict_set_text(found, "character_set", mysql_text(row, "character_set"));
			dict_set_text(found, "collate", mysql_text(row, "collate"));
			return 1;
		}
	}
	return rows != NULL ? 0 : -1;
}

static int
read_database(const struct resource *r, struct value *found)
{
	return mysql_database_find(r->task, r->context, r->name, found);
}

/* Servers have renamed utf8 to utf8mb3. */
static const char *
folded(struct arena *ar, const struct value *name)
{
	return str_replace(ar, str_of(str_ascii_lower(ar, name->str)), "utf8mb3", "utf8");
}

/* MariaDB takes a collation such as uca1400_ai_ci, and puts the character set in front. */
static int
name_matches(const struct resource *r, const struct value *found, const struct value *wanted)
{
	const char *have = folded(r->task->arena, found);
	const char *want = folded(r->task->arena, wanted);
	const char *rest = strchr(have, '_');

	return strcmp(have, want) == 0 || (rest != NULL && strcmp(rest + 1, want) == 0);
}

static int
write_database(const struct resource *r)
{
	struct sql q = mysql_sql(r->task);

	sql_add(&q, "%s DATABASE %I", r->found->len > 0 ? "ALTER" : "CREATE", r->name);
	sql_add(&q, " CHARACTER SET %L", dict_text(r->wanted, "character_set"));
	sql_add(&q, " COLLATE %L", dict_text(r->wanted, "collate"));
	return mysql_run(r->task, r->context, &q);
}

static int
remove_database(const struct resource *r)
{
	struct sql q = mysql_sql(r->task);

	sql_add(&q, "DROP DATABASE %I", r->name);
	return mysql_run(r->task, r->context, &q);
}

static const struct property properties[] = {
	{ .name = "character_set", .matches = name_matches },
	{ .name = "collate", .matches = name_matches },
	{ 0 },
};

static const struct resource_type database_type = {
	.noun = "database",
	.properties = properties,
	.read = read_database,
	.create = write_database,
	.update = write_database,
	.remove = remove_database,
	.dry_run_omits_changes = true,
	.needs_provider = true,
};

static int
database_present(struct state *st, const void *args)
{
	const struct database_args *a = args;
	struct resource r = resource_new(st, &database_type, a->name, a);

	if (a->character_set != NULL && *a->character_set != '\0')
		dict_set_text(r.wanted, "character_set", a->character_set);
	if (a->collate != NULL && *a->collate != '\0')
		dict_set_text(r.wanted, "collate", a->collate);
	return resource_present(&r);
}

static int
database_absent(struct state *st, const void *args)
{
	const struct database_args *a = args;
	struct resource r = resource_new(st, &database_type, a->name, a);

	if (str_among(str_ascii_lower(st->arena, str_of(a->name)),
		"mysql information_schema performance_schema"))
		return err_set(st->err, "the server cannot work without the database %s", a->name);
	return resource_absent(&r);
}

static struct value *
db_get(struct task *t, const void *args)
{
	const struct database_args *a = args;
	struct value *found = dict_new(t->arena);

	return mysql_database_find(t, &a->connection, a->name, found) < 0 ? NULL : found;
}

static struct value *
db_exists(struct task *t, const void *args)
{
	const struct value *found = db_get(t, args);

	return found != NULL ? value_bool(found->len > 0) : NULL;
}

static struct value *
db_create(struct task *t, const void *args)
{
	const struct value *exists = db_exists(t, args);

	if (exists == NULL)
		return NULL;
	return exists->boolean ? value_bool(false) : resource_call(t, database_present, args);
}

static struct value *
alter_db(struct task *t, const void *args)
{
	struct value *exists = db_exists(t, args);

	return value_truthy(exists) && resource_call(t, database_present, args) == NULL ? NULL :
											  exists;
}

static struct value *
db_remove(struct task *t, const void *args)
{
	return resource_call(t, database_absent, args);
}

static struct value *
db_list(struct task *t, const void *args)
{
	return mysql_column(t, args, "SHOW DATABASES");
}

static struct value *
db_tables(struct task *t, const void *args)
{
	struct value *exists = db_exists(t, args);
	struct sql q = mysql_sql(t);

	sql_add(&q, "SHOW TABLES IN %I", ((const struct database_args *)args)->name);
	return value_truthy(exists) ? mysql_column(t, args, buf_text(&q.text)) : exists;
}

const struct state_def mysql_database_states[] = {
	MYSQL_DEFINE("mysql_database.absent", "No such database.", named_spec, struct database_args,
	    database_absent),
	MYSQL_DEFINE("mysql_database.present", "A database.", present_spec, struct database_args,
	    database_present),
	{ .run = NULL },
};

const struct function_def mysql_database_functions[] = {
	MYSQL_DEFINE(
	    "mysql.alter_db", "Change a database.", present_spec, struct database_args, alter_db),
	MYSQL_DEFINE(
	    "mysql.db_create", "Create a database.", present_spec, struct database_args, db_create),
	MYSQL_DEFINE("mysql.db_exists", "Whether a database exists.", named_spec,
	    struct database_args, db_exists),
	MYSQL_DEFINE("mysql.db_get", "A database's character set and collation.", named_spec,
	    struct database_args, db_get),
	MYSQL_DEFINE("mysql.db_list", "Every database.", mysql_connection_spec,
	    struct database_args, db_list),
	MYSQL_DEFINE(
	    "mysql.db_remove", "Remove a database.", named_spec, struct database_args, db_remove),
	MYSQL_DEFINE("mysql.db_tables", "A database's tables, or False.", named_spec,
	    struct database_args, db_tables),
	{ .run = NULL },
};
