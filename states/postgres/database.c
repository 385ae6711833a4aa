/* postgres_database.*, and queries. */

#include "base/buf.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/lib/resource.h"
#include "states/lib/sql.h"
#include "states/postgres/client.h"
#include "states/postgres/family.h"
#include "states/postgres/object.h"

struct database_args {
	struct pg_object object;
	const char *tablespace;
	const char *encoding;
	const char *lc_collate;
	const char *lc_ctype;
	const char *owner;
	const char *template;
	const char *query;
	bool owner_recurse;
	bool write;
};

#define TABLESPACE_ROW ARG(struct database_args, tablespace, ARG_TEXT, "its tablespace")
#define OWNER_ROW ARG(struct database_args, owner, ARG_TEXT, "the role that owns it")
#define RECURSE_ROW \
	ARG(struct database_args, owner_recurse, ARG_BOOL, \
	    "a new owner also gets the schemas, relations and functions in it")

static const struct arg_spec properties_spec[] = {
	TABLESPACE_ROW,
	ARG(struct database_args, encoding, ARG_TEXT, "its encoding, such as UTF8"),
	ARG(struct database_args, lc_collate, ARG_TEXT, "the locale for sorting"),
	ARG(struct database_args, lc_ctype, ARG_TEXT, "the locale for classes of characters"),
	OWNER_ROW,
	ARG(struct database_args, template, ARG_TEXT, "the database that a new one is a copy of"),
	{ 0 },
};

static const struct arg_spec present_spec[] = {
	ARGS_OF(pg_state_spec),
	ARGS_OF(properties_spec),
	RECURSE_ROW,
	{ 0 },
};

static const struct arg_spec create_spec[] = {
	PG_NAME_ROW("name"),
	ARGS_OF(pg_connect_spec),
	ARGS_OF(properties_spec),
	PG_RUNAS_ROW("runas"),
	{ 0 },
};

static const struct arg_spec alter_spec[] = {
	PG_NAME_ROW("name"),
	ARGS_OF(pg_connect_spec),
	TABLESPACE_ROW,
	OWNER_ROW,
	RECURSE_ROW,
	PG_RUNAS_ROW("runas"),
	{ 0 },
};

static const struct arg_spec query_spec[] = {
	ARG(struct database_args, query, ARG_TEXT, "one statement that gives rows",
	    .required = true),
	ARGS_OF(pg_function_spec),
	ARG(struct database_args, write, ARG_BOOL,
	    "write even if transactions are read-only by default"),
	{ 0 },
};

/* Without case and dashes, in which "en_US.UTF-8" and "en_US.utf8" differ. */
static struct str
folded(struct arena *ar, const struct value *name)
{
	return str_of(str_ascii_lower(ar, str_of(str_replace(ar, name->str, "-", ""))));
}

static int
locale_matches(const struct resource *r, const struct value *found, const struct value *wanted)
{
	return found->kind == VALUE_STR &&
	    str_equal(folded(r->task->arena, found), folded(r->task->arena, wanted));
}

static int
encoding_matches(const struct resource *r, const struct value *found, const struct value *wanted)
{
	if (locale_matches(r, found, wanted))
		return 1;
	return pg_means(r, "pg_encoding_to_char(pg_char_to_encoding(%L))", found, wanted);
}

static int
create_database(const struct resource *r)
{
	const struct value *wanted = r->wanted;
	struct sql q = pg_sql(r->task);

	sql_add(&q, "CREATE DATABASE %I", r->name);
	sql_add(&q, " OWNER %I", dict_text(wanted, "owner"));
	sql_add(&q, " TEMPLATE %I", dict_text(wanted, "template"));
	sql_add(&q, " TABLESPACE %I", dict_text(wanted, "tablespace"));
	sql_add(&q, " ENCODING %L", dict_text(wanted, "encoding"));
	sql_add(&q, " LC_COLLATE %L", dict_text(wanted, "lc_collate"));
	sql_add(&q, " LC_CTYPE %L", dict_text(wanted, "lc_ctype"));
	return pg_change(r, &q);
}

/*
 * What belongs to the system or to an extension keeps its owner. Sequences come last, since one
 * that belongs to a table can only follow it.
 */
static const char contents_query[] =
    "SELECT concat('ALTER ', what, ' OWNER TO ', quote_ident(%L)) FROM ("
    "SELECT 'SCHEMA ' || quote_ident(nspname), oid, tableoid, oid, 0 FROM pg_namespace "
    "UNION ALL SELECT 'ROUTINE ' || oid::regprocedure, oid, tableoid, pronamespace, 0 FROM pg_proc "
    "UNION ALL SELECT 'TABLE ' || oid::regclass, oid, tableoid, relnamespace, "
    "(relkind = 'S')::int FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f', 'S')"
    ") o (what, id, class, space, turn) JOIN pg_namespace n ON n.oid = space "
    "WHERE nspname !~ '^(pg_|information_schema$)' AND NOT EXISTS (SELECT FROM pg_depend "
    "WHERE classid = class AND objid = id AND deptype = 'e') ORDER BY turn \\gexec\n";

static int
update_database(const struct resource *r)
{
	const struct database_args *a = r->context;
	const char *owner = dict_text(r->changing, "owner");
	struct sql q = pg_sql(r->task);

	if (owner != NULL && a->owner_recurse) {
		struct pg_connection inside = a->object.connection;
		struct sql contents = pg_sql(r->task);

		inside.database = r->name;
		sql_add(&contents, "SET search_path = pg_catalog; BEGIN;");
		sql_add(&contents, contents_query, owner);
		sql_add(&contents, "COMMIT;");
		if (pg_run(r->task, &inside, &contents) < 0)
			return -1;
	}
	sql_add(&q, "ALTER DATABASE %I OWNER TO %I;", r->name, owner);
	sql_add(&q, "ALTER DATABASE %I SET TABLESPACE %I;", r->name,
	    dict_text(r->changing, "tablespace"));
	return pg_change(r, &q);
}

/* Sessions are ended only where nothing else stands in the way. */
static int
remove_database(const struct resource *r)
{
	return pg_change_named(r,
	    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity a "
	    "JOIN pg_database d ON d.oid = datid WHERE d.datname = %L AND NOT datistemplate "
	    "AND d.datname <> current_database() AND pg_has_role(datdba, 'USAGE');"
	    "DROP DATABASE %I;");
}

static void
want_text(struct resource *r, const char *property, const char *text)
{
	if (text != NULL && *text != '\0')
		dict_set_text(r->wanted, property, text);
}

static int
want_database(struct resource *r)
{
	const struct database_args *a = r->context;

	want_text(r, "owner", a->owner);
	want_text(r, "template", a->template);
	want_text(r, "tablespace", a->tablespace);
	want_text(r, "encoding", a->encoding);
	want_text(r, "lc_collate", a->lc_collate);
	want_text(r, "lc_ctype", a->lc_ctype);
	return 0;
}

static const struct property properties[] = {
	{ .name = "owner" },
	{ .name = "tablespace" },
	{ .name = "template", .flags = PROPERTY_INITIAL },
	{ .name = "encoding", .flags = PROPERTY_FIXED, .matches = encoding_matches },
	{ .name = "lc_collate", .flags = PROPERTY_FIXED, .matches = locale_matches },
	{ .name = "lc_ctype", .flags = PROPERTY_FIXED, .matches = locale_matches },
	{ 0 },
};

#define DATABASES " FROM pg_database JOIN pg_tablespace t ON t.oid = dattablespace"

static const struct pg_kind database = {
	.type = { PG_TYPE("database"), .properties = properties, .create = create_database,
	    .update = update_database, .remove = remove_database },
	.query = "SELECT datname AS name, pg_get_userbyid(datdba) AS owner, spcname AS tablespace, "
		 "pg_encoding_to_char(encoding) AS encoding, datcollate AS lc_collate, "
		 "datctype AS lc_ctype" DATABASES,
	.want = want_database,
};

PG_STATE(database_present, pg_present, database)
PG_STATE(database_absent, pg_absent, database)
PG_FUNCTION(db_exists, PG_EXISTS, database)
PG_FUNCTION(db_create, PG_CREATE, database)
PG_FUNCTION(db_alter, PG_ALTER, database)
PG_FUNCTION(db_remove, PG_REMOVE, database)

static struct value *
db_list(struct task *t, const void *args)
{
	return pg_list(t, args,
	    "SELECT datname, pg_get_userbyid(datdba) AS \"Owner\", "
	    "pg_encoding_to_char(encoding) AS \"Encoding\", datcollate AS \"Collate\", "
	    "datctype AS \"Ctype\", datacl AS \"Access privileges\", spcname AS "
	    "\"Tablespace\"" DATABASES,
	    "datname", false);
}

static struct value *
psql_query(struct task *t, const void *args)
{
	const struct database_args *a = args;

	return pg_query(t, &a->object.connection, a->query, a->write);
}

static struct value *
server_version(struct task *t, const void *args)
{
	const struct pg_object *a = args;
	const struct value *rows =
	    pg_read(t, &a->connection, "SELECT current_setting('server_version') AS name");

	if (rows == NULL)
		return NULL;
	return rows->len > 0 ? value_copy(t->arena, rows->keys[0]) : value_none();
}

const struct state_def pg_database_states[] = {
	PG_DEFINE("postgres_database.absent", "No such database.", pg_state_spec,
	    struct database_args, database_absent),
	PG_DEFINE("postgres_database.present", "A database.", present_spec, struct database_args,
	    database_present),
	{ .run = NULL },
};

const struct function_def pg_database_functions[] = {
	PG_DEFINE(
	    "postgres.db_alter", "Change a database.", alter_spec, struct database_args, db_alter),
	PG_DEFINE("postgres.db_create", "Create a database.", create_spec, struct database_args,
	    db_create),
	PG_DEFINE("postgres.db_exists", "Whether a database exists.", pg_named_spec,
	    struct database_args, db_exists),
	PG_DEFINE("postgres.db_list", "Every database, with its attributes.", pg_function_spec,
	    struct database_args, db_list),
	PG_DEFINE("postgres.db_remove", "Remove a database.", pg_named_spec, struct database_args,
	    db_remove),
	PG_DEFINE("postgres.psql_query", "A query's rows, as dicts of texts.", query_spec,
	    struct database_args, psql_query),
	PG_DEFINE("postgres.version", "The server's version.", pg_function_spec,
	    struct database_args, server_version),
	{ .run = NULL },
};
