/* postgres_tablespace.*. */

#include "base/path.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/resource.h"
#include "states/lib/sql.h"
#include "states/postgres/client.h"
#include "states/postgres/family.h"
#include "states/postgres/object.h"

struct tablespace_args {
	struct pg_object object;
	const char *directory;
	struct value *options;
	const char *owner;
};

#define DIRECTORY_ROW(word) \
	ARG_NAMED(word, struct tablespace_args, directory, ARG_PATH, \
	    "an empty directory that the server's user owns", .required = true)
#define OPTIONS_ROW \
	ARG(struct tablespace_args, options, ARG_DICT, \
	    "settings such as seq_page_cost; others stay")
#define OWNER_ROW ARG(struct tablespace_args, owner, ARG_TEXT, "the role that owns it")

static const struct arg_spec present_spec[] = {
	ARGS_OF(pg_state_spec),
	DIRECTORY_ROW("directory"),
	OPTIONS_ROW,
	OWNER_ROW,
	{ 0 },
};

static const struct arg_spec create_spec[] = {
	PG_NAME_ROW("name"),
	DIRECTORY_ROW("location"),
	OPTIONS_ROW,
	OWNER_ROW,
	ARGS_OF(pg_function_spec),
	{ 0 },
};

static void
add_options(const struct resource *r, struct sql *q, const char *keyword)
{
	const struct value *options = dict_get(r->wanted, "options");
	struct arena *ar = r->task->arena;

	for (size_t i = 0; i < options->len; i++)
		sql_add(q, "%s%I = %L%s", i == 0 ? keyword : ", ",
		    value_show_text(ar, options->keys[i]), value_show_text(ar, options->items[i]),
		    i + 1 == options->len ? ");" : "");
}

static int
create_tablespace(const struct resource *r)
{
	struct sql q = pg_sql(r->task);

	sql_add(&q, "CREATE TABLESPACE %I", r->name);
	sql_add(&q, " OWNER %I", dict_text(r->wanted, "owner"));
	sql_add(&q, " LOCATION %L", dict_text(r->wanted, "directory"));
	if (dict_get(r->changing, "options") != NULL)
		add_options(r, &q, " WITH (");
	return pg_change(r, &q);
}

static int
update_tablespace(const struct resource *r)
{
	struct sql q = pg_sql(r->task);

	sql_add(&q, "ALTER TABLESPACE %I OWNER TO %I;", r->name, dict_text(r->changing, "owner"));
	if (dict_get(r->changing, "options") != NULL) {
		sql_add(&q, "ALTER TABLESPACE %I", r->name);
		add_options(r, &q, " SET (");
	}
	return pg_change(r, &q);
}

static int
remove_tablespace(const struct resource *r)
{
	return pg_change_named(r, "DROP TABLESPACE %I;");
}

static int
want_tablespace(struct resource *r)
{
	const struct tablespace_args *a = r->context;

	dict_set_text(r->wanted, "directory", path_normalize(r->task->arena, a->directory));
	dict_set_text(r->wanted, "owner", a->owner);
	if (value_truthy(a->options))
		dict_set(r->wanted, "options", a->options);
	return 0;
}

static const struct property properties[] = {
	{ .name = "directory", .flags = PROPERTY_FIXED },
	{ .name = "owner" },
	{ .name = "options", .flags = PROPERTY_ADDS },
	{ 0 },
};

static const struct pg_kind tablespace = {
	.type = { PG_TYPE("tablespace"), .properties = properties, .create = create_tablespace,
	    .update = update_tablespace, .remove = remove_tablespace },
	.query = "SELECT spcname AS name, pg_get_userbyid(spcowner) AS owner, "
		 "pg_tablespace_location(oid) AS directory, "
		 "(SELECT json_object_agg(option_name, option_value) "
		 "FROM pg_options_to_table(spcoptions)) AS options FROM pg_tablespace",
	.want = want_tablespace,
};

PG_STATE(tablespace_present, pg_present, tablespace)
PG_STATE(tablespace_absent, pg_absent, tablespace)
PG_FUNCTION(tablespace_exists, PG_EXISTS, tablespace)
PG_FUNCTION(tablespace_create, PG_CREATE, tablespace)
PG_FUNCTION(tablespace_remove, PG_REMOVE, tablespace)

static struct value *
tablespace_list(struct task *t, const void *args)
{
	return pg_list(t, args,
	    "SELECT spcname, pg_get_userbyid(spcowner) AS \"Owner\", spcacl AS \"ACL\", "
	    "spcoptions AS \"Opts\", pg_tablespace_location(oid) AS \"Location\" FROM "
	    "pg_tablespace",
	    "spcname", false);
}

const struct state_def pg_tablespace_states[] = {
	PG_DEFINE("postgres_tablespace.absent", "No such tablespace.", pg_state_spec,
	    struct tablespace_args, tablespace_absent),
	PG_DEFINE("postgres_tablespace.present", "A tablespace.", present_spec,
	    struct tablespace_args, tablespace_present),
	{ .run = NULL },
};

const struct function_def pg_tablespace_functions[] = {
	PG_DEFINE("postgres.tablespace_create", "Create a tablespace.", create_spec,
	    struct tablespace_args, tablespace_create),
	PG_DEFINE("postgres.tablespace_exists", "Whether a tablespace exists.", pg_named_spec,
	    struct tablespace_args, tablespace_exists),
	PG_DEFINE("postgres.tablespace_list", "Every tablespace, with its attributes.",
	    pg_function_spec, struct tablespace_args, tablespace_list),
	PG_DEFINE("postgres.tablespace_remove", "Remove a tablespace.", pg_named_spec,
	    struct tablespace_args, tablespace_remove),
	{ .run = NULL },
};
