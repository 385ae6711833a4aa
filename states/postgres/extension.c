/* postgres_extension.* and postgres_language.*: what is installed into a database. */

#include "base/err.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/lib/resource.h"
#include "states/lib/sql.h"
#include "states/postgres/client.h"
#include "states/postgres/family.h"
#include "states/postgres/object.h"

struct extension_args {
	struct pg_object object;
	const char *schema;
	const char *ext_version;
	const char *from_version;
	bool restricted;
	bool cascade;
};

#define REQUIRED_DATABASE_ROW PG_DATABASE_ROW("maintenance_db", .required = true)

static const struct arg_spec install_spec[] = {
	ARG_WITHOUT_EFFECT("if_not_exists", "it is created only if it is missing"),
	ARG(struct extension_args, schema, ARG_TEXT, "the schema for its objects"),
	ARG(struct extension_args, ext_version, ARG_TEXT, "its version"),
	ARG(struct extension_args, from_version, ARG_TEXT,
	    "the version of loose objects to take over, up to PostgreSQL 12"),
	{ 0 },
};

static const struct arg_spec uninstall_spec[] = {
	ARG_WITHOUT_EFFECT("if_exists", "it is removed only if it is there"),
	ARG_NAMED("restrict", struct extension_args, restricted, ARG_BOOL,
	    "fail if anything depends on it, as is the default"),
	ARG(struct extension_args, cascade, ARG_BOOL,
	    "also remove what depends on it, such as columns"),
	{ 0 },
};

static const struct arg_spec present_spec[] = {
	ARGS_OF(pg_state_spec),
	ARGS_OF(install_spec),
	{ 0 },
};

static const struct arg_spec absent_spec[] = {
	ARGS_OF(pg_state_spec),
	ARGS_OF(uninstall_spec),
	{ 0 },
};

static const struct arg_spec create_spec[] = {
	PG_NAME_ROW("name"),
	ARGS_OF(install_spec),
	ARGS_OF(pg_function_spec),
	{ 0 },
};

static const struct arg_spec drop_spec[] = {
	PG_NAME_ROW("name"),
	ARGS_OF(uninstall_spec),
	ARGS_OF(pg_function_spec),
	{ 0 },
};

static const struct arg_spec language_state_spec[] = {
	PG_NAME_ROW("name"),
	REQUIRED_DATABASE_ROW,
	ARGS_OF(pg_login_spec),
	{ 0 },
};

static const struct arg_spec language_list_spec[] = {
	REQUIRED_DATABASE_ROW,
	ARGS_OF(pg_server_spec),
	PG_PASSWORD_ROW("password"),
	PG_RUNAS_ROW("runas"),
	{ 0 },
};

static const struct arg_spec language_spec[] = {
	PG_NAME_ROW("name"),
	ARGS_OF(language_list_spec),
	{ 0 },
};

static int
create_extension(const struct resource *r)
{
	const struct extension_args *a = r->context;
	struct sql q = pg_sql(r->task);

	sql_add(&q, "CREATE EXTENSION %I", r->name);
	sql_add(&q, " SCHEMA %I", a->schema);
	sql_add(&q, " VERSION %L", a->ext_version);
	sql_add(&q, " FROM %L", a->from_version);
	return pg_change(r, &q);
}

static int
update_extension(const struct resource *r)
{
	struct sql q = pg_sql(r->task);

	sql_add(&q, "ALTER EXTENSION %I SET SCHEMA %I;", r->name, dict_text(r->changing, "schema"));
	sql_add(&q, "ALTER EXTENSION %I UPDATE TO %L;", r->name, dict_text(r->changing, "version"));
	return pg_change(r, &q);
}

static int
remove_extension(const struct resource *r)
{
	const struct extension_args *a = r->context;

	if (a->cascade && a->restricted)
		return err_set(r->task->err, "cascade and restrict exclude each other");
	return pg_change_named(r, a->cascade ? "DROP EXTENSION %I CASCADE;" : "DROP EXTENSION %I;");
}

static int
want_extension(struct resource *r)
{
	const struct extension_args *a = r->context;

	dict_set_text(r->wanted, "schema", a->schema);
	dict_set_text(r->wanted, "version", a->ext_version);
	return 0;
}

#define EXTENSIONS " FROM pg_extension e JOIN pg_namespace n ON n.oid = extnamespace"

static const struct pg_kind extension = {
	.type = { PG_TYPE("extension"),
	    .properties =
		(const struct property[]){ { .name = "schema" }, { .name = "version" }, { 0 } },
	    .create = create_extension, .update = update_extension, .remove = remove_extension },
	.query = "SELECT extname AS name, extversion AS version, nspname AS schema" EXTENSIONS,
	.in_database = true,
	.want = want_extension,
};

static const struct pg_kind available = {
	.type = { PG_TYPE("extension") },
	.query = "SELECT * FROM pg_available_extensions()",
};

static int
create_language(const struct resource *r)
{
	return pg_change_named(r, "CREATE LANGUAGE %I;");
}

/* Since PostgreSQL 13, creating a language creates the extension of that name. */
static int
remove_language(const struct resource *r)
{
	return pg_change_named(r,
	    value_truthy(dict_get(r->found, "is_extension")) ? "DROP EXTENSION %I;" :
							       "DROP LANGUAGE %I;");
}

static const struct pg_kind language = {
	.type = { PG_TYPE("language"), .create = create_language, .remove = remove_language },
	.query = "SELECT lanname AS name, lanname IN (SELECT extname FROM pg_extension) "
		 "AS is_extension FROM pg_language",
	.in_database = true,
};

PG_STATE(extension_present, pg_present, extension)
PG_STATE(extension_absent, pg_absent, extension)
PG_STATE(language_present, pg_present, language)
PG_STATE(language_absent, pg_absent, language)
PG_FUNCTION(is_available, PG_EXISTS, available)
PG_FUNCTION(is_installed, PG_EXISTS, extension)
PG_FUNCTION(extension_create, PG_ENSURE, extension)
PG_FUNCTION(language_exists, PG_EXISTS, language)
PG_FUNCTION(language_create, PG_CREATE, language)
PG_FUNCTION(language_remove, PG_REMOVE, language)

static struct value *
extension_drop(struct task *t, const void *args)
{
	return pg_call(t, &extension, PG_REMOVE, args) != NULL ? value_bool(true) : NULL;
}

static struct value *
available_list(struct task *t, const void *args)
{
	return pg_list(t, args, available.query, "name", true);
}

static struct value *
installed_list(struct task *t, const void *args)
{
	return pg_list(t, args, "SELECT e.*, nspname AS schema_name" EXTENSIONS, "extname", true);
}

static struct value *
language_list(struct task *t, const void *args)
{
	struct value *languages = pg_list(t, args, language.query, "name", false);

	for (size_t i = 0; languages != NULL && i < languages->len; i++)
		container_replace(languages, i, languages->keys[i]);
	return languages;
}

const struct state_def pg_extension_states[] = {
	PG_DEFINE("postgres_extension.absent", "No such extension in a database.", absent_spec,
	    struct extension_args, extension_absent),
	PG_DEFINE("postgres_extension.present", "An extension in a database.", present_spec,
	    struct extension_args, extension_present),
	PG_DEFINE("postgres_language.absent", "No such language in a database.",
	    language_state_spec, struct extension_args, language_absent),
	PG_DEFINE("postgres_language.present", "A language in a database.", language_state_spec,
	    struct extension_args, language_present),
	{ .run = NULL },
};

const struct function_def pg_extension_functions[] = {
	PG_DEFINE("postgres.available_extensions", "Every extension that the server has.",
	    pg_function_spec, struct extension_args, available_list),
	PG_DEFINE("postgres.create_extension", "Create or change an extension.", create_spec,
	    struct extension_args, extension_create),
	PG_DEFINE("postgres.drop_extension", "Remove an extension.", drop_spec,
	    struct extension_args, extension_drop),
	PG_DEFINE("postgres.installed_extensions", "Every extension in a database.",
	    pg_function_spec, struct extension_args, installed_list),
	PG_DEFINE("postgres.is_available_extension", "Whether the server has an extension.",
	    pg_named_spec, struct extension_args, is_available),
	PG_DEFINE("postgres.is_installed_extension", "Whether a database has an extension.",
	    pg_named_spec, struct extension_args, is_installed),
	PG_DEFINE("postgres.language_create", "Create a language.", language_spec,
	    struct extension_args, language_create),
	PG_DEFINE("postgres.language_exists", "Whether a database has a language.", language_spec,
	    struct extension_args, language_exists),
	PG_DEFINE("postgres.language_list", "Every language in a database.", language_list_spec,
	    struct extension_args, language_list),
	PG_DEFINE("postgres.language_remove", "Remove a language.", language_spec,
	    struct extension_args, language_remove),
	{ .run = NULL },
};
