/* postgres_user.* and postgres_group.*: roles, which differ only in whether a new one can log in.
 */

#include <string.h>

#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/resource.h"
#include "states/lib/sql.h"
#include "states/postgres/client.h"
#include "states/postgres/family.h"
#include "states/postgres/object.h"
#include "states/postgres/password.h"

/* These come first among the properties, in this order. */
enum flag {
	FLAG_CREATEDB,
	FLAG_CREATEROLES,
	FLAG_SUPERUSER,
	FLAG_REPLICATION,
	FLAG_INHERIT,
	FLAG_LOGIN,
	FLAG_COUNT,
};

static const char *const keywords[FLAG_COUNT] = { "CREATEDB", "CREATEROLE", "SUPERUSER",
	"REPLICATION", "INHERIT", "LOGIN" };

struct role_args {
	struct pg_object object;
	struct value *flags[FLAG_COUNT];
	struct value *encrypted;
	struct value *password;
	struct value *groups;
	const char *default_password;
	const char *valid_until;
	const char *connlimit;
	bool refresh_password;
	bool return_password;
};

#define FLAG_ROW(word, flag, help) ARG_NAMED(word, struct role_args, flags[flag], ARG_ANY, help)
#define PASSWORD_ROW(word) \
	ARG_NAMED(word, struct role_args, password, ARG_ANY, \
	    "its password or the hash of that, or False for none", .roles = ROLE_SECRET)
#define VALID_UNTIL_ROW ARG(struct role_args, valid_until, ARG_TEXT, "when its password expires")

static const struct arg_spec attributes_spec[] = {
	FLAG_ROW("createdb", FLAG_CREATEDB, "whether it may create databases"),
	FLAG_ROW("createroles", FLAG_CREATEROLES, "whether it may create roles"),
	ARG(struct role_args, encrypted, ARG_ANY,
	    "md5 or scram-sha-256; otherwise the server's setting decides"),
	FLAG_ROW("superuser", FLAG_SUPERUSER, "whether it is a superuser"),
	FLAG_ROW("replication", FLAG_REPLICATION, "whether it may replicate"),
	FLAG_ROW("inherit", FLAG_INHERIT, "whether it has its groups' privileges"),
	FLAG_ROW("login", FLAG_LOGIN, "whether it may log in"),
	ARG(struct role_args, groups, ARG_ANY, "roles that it is a member of, among others"),
	{ 0 },
};

static const struct arg_spec group_spec[] = {
	ARGS_OF(pg_state_spec),
	ARGS_OF(attributes_spec),
	PASSWORD_ROW("password"),
	ARG(struct role_args, refresh_password, ARG_BOOL,
	    "set the password in every run, without reading the old one"),
	{ 0 },
};

static const struct arg_spec user_spec[] = {
	ARGS_OF(group_spec),
	ARG(struct role_args, default_password, ARG_TEXT, "a password for a new user only",
	    .roles = ROLE_SECRET),
	VALID_UNTIL_ROW,
	{ 0 },
};

static const struct arg_spec change_spec[] = {
	ARGS_OF(pg_connect_spec),
	ARGS_OF(attributes_spec),
	PASSWORD_ROW("rolepassword"),
	PG_RUNAS_ROW("runas"),
	{ 0 },
};

static const struct arg_spec user_change_spec[] = {
	PG_NAME_ROW("username"),
	ARGS_OF(change_spec),
	ARG(struct role_args, connlimit, ARG_TEXT, "how many connections it may have"),
	VALID_UNTIL_ROW,
	{ 0 },
};

static const struct arg_spec group_change_spec[] = {
	PG_NAME_ROW("groupname"),
	ARGS_OF(change_spec),
	{ 0 },
};

static const struct arg_spec user_remove_spec[] = {
	PG_NAME_ROW("username"),
	ARGS_OF(pg_function_spec),
	{ 0 },
};

static const struct arg_spec group_remove_spec[] = {
	PG_NAME_ROW("groupname"),
	ARGS_OF(pg_function_spec),
	{ 0 },
};

static const struct arg_spec list_spec[] = {
	ARGS_OF(pg_function_spec),
	ARG(struct role_args, return_password, ARG_BOOL, "include the password's hash"),
	{ 0 },
};

static const struct arg_spec get_spec[] = {
	PG_NAME_ROW("name"),
	ARGS_OF(list_spec),
	{ 0 },
};

#define GROUPS_COLUMN \
	"ARRAY(SELECT DISTINCT pg_get_userbyid(roleid) FROM pg_auth_members " \
	"WHERE member = r.oid ORDER BY 1) AS groups"
#define ROLE_COLUMNS \
	"SELECT rolname AS name, rolcreatedb AS createdb, rolcreaterole AS createroles, " \
	"rolsuper AS superuser, rolreplication AS replication, rolinherit AS inherit, " \
	"rolcanlogin AS login, rolconnlimit AS connlimit, rolvaliduntil::text AS " \
	"valid_until, " GROUPS_COLUMN

/* Only a superuser can read the hashes, so they are left out unless they are needed. */
static const char *
with_hashes(struct arena *ar, const char *columns, bool hashes)
{
	return str_printf(ar, "%s%s", columns,
	    hashes ? ", rolpassword AS password FROM pg_authid r" : " FROM pg_roles r");
}

static int
read_role(const struct resource *r, struct value *found)
{
	const struct role_args *a = r->context;
	bool hashes = dict_get(r->wanted, "password") != NULL && !a->refresh_password;
	const struct value *rows = pg_read(
	    r->task, &a->object.connection, with_hashes(r->task->arena, ROLE_COLUMNS, hashes));

	if (rows == NULL)
		return -1;
	dict_extend(found, dict_get(rows, r->name));
	return found->len > 0;
}

/* NULL if the state leaves that to the server. */
static const char *
method_of(const struct role_args *a)
{
	return value_is(a->encrypted, VALUE_STR) ? a->encrypted->str.ptr : NULL;
}

static int
password_matches(const struct resource *r, const struct value *found, const struct value *wanted)
{
	if (wanted->kind != VALUE_STR || found->kind != VALUE_STR)
		return wanted->kind != VALUE_STR && found->kind != VALUE_STR;
	return pg_password_matches(
	    r->task->arena, r->name, wanted->str.ptr, method_of(r->context), found->str.ptr);
}

static int
expiry_matches(const struct resource *r, const struct value *found, const struct value *wanted)
{
	return pg_means(r, "%L::timestamptz", found, wanted);
}

static const struct property properties[] = {
	{ .name = "createdb" },
	{ .name = "createroles" },
	{ .name = "superuser" },
	{ .name = "replication" },
	{ .name = "inherit" },
	{ .name = "login" },
	{ .name = "connlimit" },
	{ .name = "valid_until", .matches = expiry_matches },
	{ .name = "groups", .flags = PROPERTY_ADDS },
	{ .name = "password", .flags = PROPERTY_SECRET, .matches = password_matches },
	{ .name = "default_password", .flags = PROPERTY_SECRET | PROPERTY_INITIAL },
	{ 0 },
};

static int
add_password(const struct resource *r, struct sql *q, const struct value *password)
{
	const struct role_args *a = r->context;
	const char *method = method_of(a);

	if (password->kind != VALUE_STR) {
		sql_add(q, " PASSWORD NULL");
		return 0;
	}
	int scram = method != NULL ?
	    strcmp(method, PG_SCRAM) == 0 :
	    pg_means(r, "current_setting(%L)", value_text(r->task->arena, PG_SCRAM),
		value_text(r->task->arena, "password_encryption"));
	const char *hash =
	    scram >= 0 ? pg_password_hash(r->task, r->name, password->str.ptr, scram) : NULL;

	/* On a line of its own, it is not quoted in an error about another clause. */
	sql_add(q, "\nPASSWORD %L\n", hash);
	return hash != NULL ? 0 : -1;
}

static int
write_role(const struct resource *r, const char *command)
{
	const struct value *groups = resource_gained(r, "groups");
	const struct value *password = dict_get(r->changing, "password");
	const char *connlimit = dict_text(r->changing, "connlimit");
	struct sql q = pg_sql(r->task);
	int64_t number;

	if (connlimit != NULL && !str_to_int(str_of(connlimit), 10, &number))
		return err_set(r->task->err, "connlimit must be a whole number");
	sql_add(&q, "BEGIN;");
	/* To join a group does not need the right to alter the role. */
	if (r->found->len == 0 || r->changing->len > (groups->len > 0))
		sql_add(&q, command, r->name);
	for (size_t i = 0; i < FLAG_COUNT; i++) {
		const struct value *flag = dict_get(r->changing, properties[i].name);

		if (flag != NULL)
			sql_add(&q, " %s%s", flag->boolean ? "" : "NO", keywords[i]);
	}
	sql_add(&q, " CONNECTION LIMIT %s", connlimit);
	sql_add(&q, " VALID UNTIL %L", dict_text(r->changing, "valid_until"));
	if (password == NULL)
		password = dict_get(r->changing, "default_password");
	if (password != NULL && add_password(r, &q, password) < 0)
		return -1;
	for (size_t i = 0; i < groups->len; i++)
		sql_add(&q, "; GRANT %I TO %I", value_show_text(r->task->arena, groups->items[i]),
		    r->name);
	sql_add(&q, "; COMMIT;");
	return pg_change(r, &q);
}

static int
create_user(const struct resource *r)
{
	return write_role(r, "CREATE USER %I");
}

static int
create_group(const struct resource *r)
{
	return write_role(r, "CREATE ROLE %I");
}

static int
update_role(const struct resource *r)
{
	return write_role(r, "ALTER ROLE %I");
}

static int
remove_role(const struct resource *r)
{
	return pg_change_named(r, "DROP ROLE %I;");
}

static int
want_password(struct resource *r)
{
	const struct role_args *a = r->context;
	struct str password =
	    value_given(a->password) ? value_show(r->task->arena, a->password) : STR("");

	if (method_of(a) != NULL && !str_among(method_of(a), PG_MD5 " " PG_SCRAM))
		return err_set(r->task->err, "encrypted must be md5, scram-sha-256, True or False");
	if (value_is(a->password, VALUE_BOOL) ?
		a->password->boolean :
		value_is_container(a->password) || str_has_nul(password))
		return err_set(
		    r->task->err, "the password must be text without a NUL byte, or False");
	if (password.len == 0) {
		if (a->default_password != NULL && *a->default_password != '\0')
			dict_set_text(r->wanted, "default_password", a->default_password);
		return 0;
	}
	dict_set(r->wanted, "password",
	    a->password->kind == VALUE_BOOL ? a->password : value_str(r->task->arena, password));
	r->forced = a->refresh_password ? "password" : NULL;
	return 0;
}

static int
want_role(struct resource *r)
{
	const struct role_args *a = r->context;

	for (size_t i = 0; i < FLAG_COUNT; i++) {
		int64_t flag;

		if (!value_given(a->flags[i]))
			continue;
		/* The text 'False' must not make a superuser. */
		if (!value_as_int(a->flags[i], &flag))
			return err_set(
			    r->task->err, "%s must be True or False", properties[i].name);
		dict_set_bool(r->wanted, properties[i].name, flag != 0);
	}
	dict_set_text(r->wanted, "connlimit", a->connlimit);
	dict_set_text(r->wanted, "valid_until", a->valid_until);
	if (value_truthy(a->groups))
		dict_set(r->wanted, "groups", list_split(r->task->arena, a->groups, ","));
	return want_password(r);
}

#define ROLE_KIND(word, how) \
	{ \
		.type = { .noun = (word), \
			.properties = properties, \
			.needs_provider = true, \
			.read = read_role, \
			.create = (how), \
			.update = update_role, \
			.remove = remove_role }, \
		.want = want_role \
	}

static const struct pg_kind user = ROLE_KIND("user", create_user);
static const struct pg_kind group = ROLE_KIND("group", create_group);

PG_STATE(user_present, pg_present, user)
PG_STATE(user_absent, pg_absent, user)
PG_STATE(group_present, pg_present, group)
PG_STATE(group_absent, pg_absent, group)
PG_FUNCTION(user_exists, PG_EXISTS, user)
PG_FUNCTION(user_create, PG_CREATE, user)
PG_FUNCTION(group_create, PG_CREATE, group)
PG_FUNCTION(role_update, PG_ALTER, user)
PG_FUNCTION(role_remove, PG_REMOVE, user)

static struct value *
user_list(struct task *t, const void *args)
{
	const struct role_args *a = args;
	struct value *roles = pg_read(t, &a->object.connection,
	    with_hashes(t->arena,
		"SELECT rolname AS name, rolsuper AS superuser, "
		"rolinherit AS \"inherits privileges\", rolcreaterole AS \"can create roles\", "
		"rolcreatedb AS \"can create databases\", NULL AS \"can update system catalogs\", "
		"rolcanlogin AS \"can login\", rolreplication AS replication, "
		"rolconnlimit AS connections, rolvaliduntil::timestamp(0)::text AS \"expiry "
		"time\", "
		"coalesce((SELECT rolconfig::text FROM pg_roles WHERE oid = r.oid), '') "
		"AS \"defaults variables\", " GROUPS_COLUMN,
		a->return_password));

	if (roles == NULL)
		return NULL;
	roles = value_copy(t->arena, roles);
	for (size_t i = 0; i < roles->len; i++)
		dict_take(roles->items[i], "name");
	return roles;
}

static struct value *
role_get(struct task *t, const void *args)
{
	return pg_pick(user_list(t, args), args);
}

const struct state_def pg_role_states[] = {
	PG_DEFINE("postgres_group.absent", "No such role.", pg_state_spec, struct role_args,
	    group_absent),
	PG_DEFINE("postgres_group.present", "A role that by default cannot log in.", group_spec,
	    struct role_args, group_present),
	PG_DEFINE(
	    "postgres_user.absent", "No such role.", pg_state_spec, struct role_args, user_absent),
	PG_DEFINE("postgres_user.present", "A role that by default can log in.", user_spec,
	    struct role_args, user_present),
	{ .run = NULL },
};

const struct function_def pg_role_functions[] = {
	PG_DEFINE("postgres.group_create", "Create a role that cannot log in.", group_change_spec,
	    struct role_args, group_create),
	PG_DEFINE("postgres.group_remove", "Remove a role.", group_remove_spec, struct role_args,
	    role_remove),
	PG_DEFINE("postgres.group_update", "Change a role.", group_change_spec, struct role_args,
	    role_update),
	PG_DEFINE("postgres.role_get", "A role's attributes, or None.", get_spec, struct role_args,
	    role_get),
	PG_DEFINE("postgres.user_create", "Create a role that can log in.", user_change_spec,
	    struct role_args, user_create),
	PG_DEFINE("postgres.user_exists", "Whether a role exists.", pg_named_spec, struct role_args,
	    user_exists),
	PG_DEFINE("postgres.user_list", "Every role, with its attributes.", list_spec,
	    struct role_args, user_list),
	PG_DEFINE("postgres.user_remove", "Remove a role.", user_remove_spec, struct role_args,
	    role_remove),
	PG_DEFINE("postgres.user_update", "Change a role.", user_change_spec, struct role_args,
	    role_update),
	{ .run = NULL },
};
