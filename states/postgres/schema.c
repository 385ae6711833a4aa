/* postgres_schema.*. */

#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/lib/resource.h"
#include "states/lib/sql.h"
#include "states/postgres/client.h"
#include "states/postgres/family.h"
#include "states/postgres/object.h"

struct schema_args {
	struct pg_object object;
	const char *owner;
};

#define DBNAME_ROW PG_DATABASE_ROW("dbname", .required = true)

static const struct arg_spec present_spec[] = {
	DBNAME_ROW,
	PG_NAME_ROW("name"),
	ARG(struct schema_args, owner, ARG_TEXT, "the role that owns it"),
	ARGS_OF(pg_login_spec),
	{ 0 },
};

static const struct arg_spec named_spec[] = {
	DBNAME_ROW,
	PG_NAME_ROW("name"),
	ARGS_OF(pg_login_spec),
	{ 0 },
};

static const struct arg_spec list_spec[] = {
	DBNAME_ROW,
	ARGS_OF(pg_login_spec),
	{ 0 },
};

static int
create_schema(const struct resource *r)
{
	struct sql q = pg_sql(r->task);

	sql_add(&q, "CREATE SCHEMA %I", r->name);
	sql_add(&q, " AUTHORIZATION %I", dict_text(r->wanted, "owner"));
	return pg_change(r, &q);
}

static int
update_schema(const struct resource *r)
{
	struct sql q = pg_sql(r->task);

	sql_add(&q, "ALTER SCHEMA %I OWNER TO %I;", r->name, dict_text(r->changing, "owner"));
	return pg_change(r, &q);
}

static int
remove_schema(const struct resource *r)
{
	return pg_change_named(r, "DROP SCHEMA %I;");
}

static int
want_schema(struct resource *r)
{
	dict_set_text(r->wanted, "owner", ((const struct schema_args *)r->context)->owner);
	return 0;
}

static const struct pg_kind schema = {
	.type = { PG_TYPE("schema"),
	    .properties = (const struct property[]){ { .name = "owner" }, { 0 } },
	    .create = create_schema, .update = update_schema, .remove = remove_schema },
	.query = "SELECT nspname AS name, pg_get_userbyid(nspowner) AS owner, nspacl AS acl "
		 "FROM pg_namespace",
	.in_database = true,
	.want = want_schema,
};

PG_STATE(schema_present, pg_present, schema)
PG_STATE(schema_absent, pg_absent, schema)
PG_FUNCTION(schema_exists, PG_EXISTS, schema)
PG_FUNCTION(schema_create, PG_CREATE, schema)
PG_FUNCTION(schema_remove, PG_REMOVE, schema)

static struct value *
schema_list(struct task *t, const void *args)
{
	return pg_list(t, args, schema.query, "name", false);
}

static struct value *
schema_get(struct task *t, const void *args)
{
	return pg_pick(schema_list(t, args), args);
}

const struct state_def pg_schema_states[] = {
	PG_DEFINE("postgres_schema.absent", "No such schema.", named_spec, struct schema_args,
	    schema_absent),
	PG_DEFINE("postgres_schema.present", "A schema.", present_spec, struct schema_args,
	    schema_present),
	{ .run = NULL },
};

const struct function_def pg_schema_functions[] = {
	PG_DEFINE("postgres.schema_create", "Create a schema.", present_spec, struct schema_args,
	    schema_create),
	PG_DEFINE("postgres.schema_exists", "Whether a schema exists.", named_spec,
	    struct schema_args, schema_exists),
	PG_DEFINE("postgres.schema_get", "A schema's attributes, or None.", named_spec,
	    struct schema_args, schema_get),
	PG_DEFINE("postgres.schema_list", "Every schema, with its attributes.", list_spec,
	    struct schema_args, schema_list),
	PG_DEFINE("postgres.schema_remove", "Remove a schema.", named_spec, struct schema_args,
	    schema_remove),
	{ .run = NULL },
};
