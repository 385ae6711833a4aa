/* mysql_user.*: accounts, and how they log in. */

#include <string.h>
#include <strings.h>

#include "base/ascii.h"
#include "base/buf.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/lib/resource.h"
#include "states/lib/sql.h"
#include "states/mysql/client.h"
#include "states/mysql/family.h"
#include "states/mysql/password.h"

#define SOCKET_PLUGINS "unix_socket auth_socket"
/* MySQL's own limit. The work of its hash grows with the square of the length. */
#define PASSWORD_BYTES_MAX 256

struct user_args {
	struct mysql_connection connection;
	const char *name;
	const char *host;
	const char *password;
	const char *password_hash;
	const char *auth_plugin;
	struct value *passwordless;
	struct value *unix_socket;
};

#define NAME_ROW \
	ARG(struct user_args, name, ARG_TEXT, "the user's name", .required = true, .alias = "user")
#define HOST_ROW \
	ARG(struct user_args, host, ARG_TEXT, "where it connects from", .fallback = "localhost")
#define PASSWORD_ROW ARG(struct user_args, password, ARG_TEXT, "its password", .roles = ROLE_SECRET)

static const struct arg_spec present_spec[] = {
	NAME_ROW,
	HOST_ROW,
	PASSWORD_ROW,
	ARG(struct user_args, password_hash, ARG_TEXT, "the hash, in place of the password",
	    .roles = ROLE_SECRET),
	ARG_NAMED("allow_passwordless", struct user_args, passwordless, ARG_ANY,
	    "without either, it has no password", .alias = "passwordless"),
	ARG(struct user_args, unix_socket, ARG_ANY,
	    "without a password, only the system user of that name can log in"),
	ARG_WITHOUT_EFFECT("password_column", "the server's own is used"),
	ARG(struct user_args, auth_plugin, ARG_TEXT, "its authentication plugin"),
	ARGS_OF(mysql_connection_spec),
	{ 0 },
};

static const struct arg_spec named_spec[] = {
	NAME_ROW,
	HOST_ROW,
	ARGS_OF(mysql_connection_spec),
	{ 0 },
};

static const struct arg_spec login_spec[] = {
	NAME_ROW,
	PASSWORD_ROW,
	ARGS_OF(mysql_connection_spec),
	{ 0 },
};

/* Before MariaDB 10.4, a native hash is in a column that MySQL lacks. */
static const char accounts_query[] =
    "SELECT User AS user, Host AS host, IF(plugin = '', '" MYSQL_NATIVE "', plugin) AS plugin, "
    "HEX(/*M! IF(Password <> '', Password, */ authentication_string /*M! ) */) AS hash "
    "FROM mysql.user";

static const char server_query[] = "SELECT VERSION() LIKE '%MariaDB%' AS mariadb, "
				   "SUM(plugin_name = '" MYSQL_NATIVE "') > 0 AS native, "
				   "SUM(plugin_type = 'PASSWORD VALIDATION') > 0 AS validates "
				   "FROM information_schema.plugins WHERE plugin_status = 'ACTIVE'";

static const struct user_args *
args_of(const struct resource *r)
{
	return r->context;
}

/* A state can set the password of the user that it connects as, so that one is tried too. */
static const struct value *
ask_server(const struct resource *r, const char *query, struct mysql_connection *c)
{
	const struct user_args *a = args_of(r);

	*c = a->connection;
	const struct value *rows = mysql_rows(r->task, c, query);

	if (rows != NULL || a->password == NULL || !mysql_was_denied(r->task))
		return rows;
	const char *user = mysql_option(r->task, c, MYSQL_USER);

	if (user == NULL || strcmp(*user != '\0' ? user : "root", a->name) != 0)
		return NULL;
	c->options[MYSQL_PASS] = a->password;
	return mysql_rows(r->task, c, query);
}

static int
read_user(const struct resource *r, struct value *found)
{
	const struct user_args *a = args_of(r);
	struct mysql_connection c;
	const struct value *rows = ask_server(r, accounts_query, &c);

	for (size_t i = 0; rows != NULL && i < rows->len; i++) {
		const struct value *row = rows->items[i];

		if (strcmp(mysql_text(row, "user"), a->name) != 0 ||
		    strcasecmp(mysql_text(row, "host"), a->host) != 0)
			continue;
		dict_set_text(found, "auth_plugin", mysql_text(row, "plugin"));
		dict_set_text(found, "password", mysql_text(row, "hash"));
		return 1;
	}
	return rows != NULL ? 0 : -1;
}

static int
plugin_matches(
    UNUSED const struct resource *r, const struct value *found, const struct value *wanted)
{
	return strcasecmp(found->str.ptr, wanted->str.ptr) == 0 ||
	    (str_among(found->str.ptr, SOCKET_PLUGINS) &&
		str_among(wanted->str.ptr, SOCKET_PLUGINS));
}

/* MySQL prints a hash that is not text as 0x and hexadecimal digits. */
static struct str
hash_bytes(struct arena *ar, const char *hash)
{
	struct str digits = str_of(hash);

	return str_skip(&digits, "0x") && str_only(digits, ASCII_HEX) ? hex_decode(ar, digits) :
									str_of(hash);
}

static int
password_matches(const struct resource *r, const struct value *found, const struct value *wanted)
{
	struct arena *ar = r->task->arena;
	struct str stored = hex_decode(ar, found->str);

	if (args_of(r)->password != NULL)
		return mysql_password_matches(ar, wanted->str.ptr, stored);
	if (str_starts(stored, "*"))
		return strcasecmp(stored.ptr, wanted->str.ptr) == 0;
	return str_equal(stored, hash_bytes(ar, wanted->str.ptr));
}

static bool
is_set(const struct value *server, const char *flag)
{
	return value_is_text(dict_get(server, flag), "1");
}

/* An account keeps its plugin if that can take the password. */
static const char *
choose_plugin(const struct resource *r, const struct value *server)
{
	const struct user_args *a = args_of(r);
	const char *wanted = dict_text(r->wanted, "auth_plugin");
	const char *found = dict_text(r->found, "auth_plugin");

	if (wanted != NULL && str_among(wanted, SOCKET_PLUGINS))
		return is_set(server, "mariadb") ? "unix_socket" : "auth_socket";
	if (wanted != NULL)
		return wanted;
	if (a->password_hash != NULL)
		return *a->password_hash == '*' ? MYSQL_NATIVE : MYSQL_SHA2;
	if (found != NULL && str_among(found, MYSQL_KNOWN_PLUGINS))
		return found;
	return is_set(server, "native") ? MYSQL_NATIVE : MYSQL_SHA2;
}

/*
 * MariaDB would log a password, so it gets the hash, unless it has to judge the password. MySQL
 * keeps passwords out of its logs.
 */
static const char *
credential(const struct resource *r, const struct value *server, const char *plugin)
{
	const struct user_args *a = args_of(r);
	struct arena *ar = r->task->arena;
	struct sql q = mysql_sql(r->task);

	if (!is_set(server, "mariadb")) {
		sql_add(&q, " BY %L", a->password);
		if (a->password_hash != NULL)
			sql_add(&q, " AS 0x%s", hex_encode(ar, hash_bytes(ar, a->password_hash)));
	} else if (a->password == NULL) {
		sql_add(&q, "%L", a->password_hash);
	} else if (strcmp(plugin, MYSQL_NATIVE) == 0 && !is_set(server, "validates")) {
		sql_add(&q, "%L", mysql_native_hash(ar, a->password));
	} else {
		sql_add(&q, "PASSWORD(%L)", a->password);
	}
	return q.text.len > 0 ? buf_text(&q.text) : NULL;
}

static int
write_user(const struct resource *r)
{
	const struct user_args *a = args_of(r);
	struct mysql_connection c;
	const struct value *rows = ask_server(r, server_query, &c);
	struct sql q = mysql_sql(r->task);

	if (rows == NULL)
		return -1;
	const struct value *server = rows->len > 0 ? rows->items[0] : NULL;
	const char *plugin = choose_plugin(r, server);
	const char *secret = credential(r, server, plugin);
	bool mariadb = is_set(server, "mariadb");

	/* ALTER USER would take away the account's other ways to log in, such as root's socket. */
	if (mariadb && value_is_text(dict_get(r->found, "auth_plugin"), plugin)) {
		sql_add(&q, "SET PASSWORD FOR %L@%L = %s", a->name, a->host,
		    secret != NULL ? secret : "''");
	} else {
		sql_add(&q, "%s USER %L@%L IDENTIFIED WITH %L",
		    r->found->len > 0 ? "ALTER" : "CREATE", a->name, a->host, plugin);
		sql_add(&q, mariadb ? " USING %s" : "%s", secret);
	}
	return mysql_run(r->task, &c, &q);
}

static int
remove_user(const struct resource *r)
{
	const struct user_args *a = args_of(r);
	struct sql q = mysql_sql(r->task);

	sql_add(&q, "DROP USER %L@%L", a->name, a->host);
	return mysql_run(r->task, &a->connection, &q);
}

static const struct property properties[] = {
	{ .name = "auth_plugin", .matches = plugin_matches },
	{ .name = "password", .flags = PROPERTY_SECRET, .matches = password_matches },
	{ 0 },
};

static const struct resource_type user_type = {
	.noun = "user",
	.properties = properties,
	.read = read_user,
	.create = write_user,
	.update = write_user,
	.remove = remove_user,
	.dry_run_omits_changes = true,
	.needs_provider = true,
};

static const char *
unless_empty(const char *text)
{
	return text != NULL && *text != '\0' ? text : NULL;
}

/* The resource gets a copy of the arguments that names one way to log in at most. */
static int
ensure(struct state *st, const void *args, int (*how)(struct resource *))
{
	struct user_args copy = *(const struct user_args *)args;
	struct user_args *a = &copy;
	struct resource r =
	    resource_new(st, &user_type, str_printf(st->arena, "%s@%s", a->name, a->host), a);

	a->password = unless_empty(a->password);
	a->password_hash = a->password == NULL ? unless_empty(a->password_hash) : NULL;
	const char *secret = a->password != NULL ? a->password : a->password_hash;
	bool passwordless = mysql_is_true(st->arena, a->passwordless);

	if (*a->host == '\0')
		return err_set(st->err, "the host is empty; '%%' stands for any host");
	if (a->password != NULL && strlen(a->password) > PASSWORD_BYTES_MAX)
		return err_set(st->err, "the password has more than %d bytes", PASSWORD_BYTES_MAX);
	if (mysql_is_true(st->arena, a->unix_socket) && (passwordless || secret == NULL))
		a->auth_plugin = "unix_socket";
	dict_set_text(r.wanted, "auth_plugin", unless_empty(a->auth_plugin));
	if (a->auth_plugin != NULL && str_among(a->auth_plugin, SOCKET_PLUGINS)) {
		a->password = NULL;
		a->password_hash = NULL;
		return how(&r);
	}
	if (secret == NULL && !passwordless && how == resource_present)
		return err_set(
		    st->err, "give a password or password_hash, or set allow_passwordless");
	dict_set_text(r.wanted, "password", secret != NULL || !passwordless ? secret : "");
	if (a->password != NULL && unless_empty(a->auth_plugin) != NULL &&
	    !str_among(a->auth_plugin, MYSQL_KNOWN_PLUGINS))
		r.forced = "password";
	return how(&r);
}

static int
user_present(struct state *st, const void *args)
{
	return ensure(st, args, resource_present);
}

static int
user_absent(struct state *st, const void *args)
{
	return ensure(st, args, resource_absent);
}

static int
exists(struct resource *r)
{
	return read_user(r, r->found);
}

/* Whether it exists, and logs in as the arguments say. */
static int
holds(struct resource *r)
{
	int right = exists(r);

	for (const struct property *p = properties; right > 0 && p->name != NULL; p++)
		if (value_given(dict_get(r->wanted, p->name)))
			right = p->matches(
			    r, dict_get(r->found, p->name), dict_get(r->wanted, p->name));
	return right;
}

static struct value *
ask(struct task *t, const void *args, int (*question)(struct resource *))
{
	struct state st = state_for_function(t);
	int answer = ensure(&st, args, question);

	return answer >= 0 ? value_bool(answer) : NULL;
}

static struct value *
user_exists(struct task *t, const void *args)
{
	return ask(t, args, holds);
}

static struct value *
user_create(struct task *t, const void *args)
{
	const struct value *there = ask(t, args, exists);

	if (there == NULL)
		return NULL;
	return there->boolean ? value_bool(false) : resource_call(t, user_present, args);
}

static struct value *
user_chpass(struct task *t, const void *args)
{
	struct value *there = ask(t, args, exists);

	return value_truthy(there) && resource_call(t, user_present, args) == NULL ? NULL : there;
}

static struct value *
user_remove(struct task *t, const void *args)
{
	return resource_call(t, user_absent, args);
}

static struct value *
user_list(struct task *t, const void *args)
{
	return mysql_rows(t, args, "SELECT User, Host FROM mysql.user");
}

static struct value *
user_grants(struct task *t, const void *args)
{
	const struct user_args *a = args;
	struct value *grants = ask(t, args, exists);
	struct sql q = mysql_sql(t);

	sql_add(&q, "SHOW GRANTS FOR %L@%L", a->name, a->host);
	if (!value_truthy(grants) || (grants = mysql_column(t, args, buf_text(&q.text))) == NULL)
		return grants;
	for (size_t i = 0; i < grants->len; i++) {
		struct str grant;
		struct str rest;

		/* MariaDB shows the password's hash. */
		if (str_cut(grants->items[i]->str, " IDENTIFIED ", &grant, &rest))
			container_replace(grants, i,
			    value_printf(t->arena, "%.*s%s", STR_ARG(grant),
				strstr(rest.ptr, " WITH GRANT OPTION") != NULL ?
				    " WITH GRANT OPTION" :
				    ""));
	}
	return grants;
}

static struct value *
verify_login(struct task *t, const void *args)
{
	const struct user_args *a = args;
	struct mysql_connection c = a->connection;

	c.options[MYSQL_USER] = a->name;
	c.options[MYSQL_PASS] = a->password != NULL ? a->password : "";
	if (mysql_rows(t, &c, "SELECT 1") != NULL)
		return value_bool(true);
	return mysql_was_denied(t) ? value_bool(false) : NULL;
}

const struct state_def mysql_user_states[] = {
	MYSQL_DEFINE(
	    "mysql_user.absent", "No such account.", named_spec, struct user_args, user_absent),
	MYSQL_DEFINE(
	    "mysql_user.present", "An account.", present_spec, struct user_args, user_present),
	{ .run = NULL },
};

const struct function_def mysql_user_functions[] = {
	MYSQL_DEFINE("mysql.user_chpass", "Change an account's password.", present_spec,
	    struct user_args, user_chpass),
	MYSQL_DEFINE(
	    "mysql.user_create", "Create an account.", present_spec, struct user_args, user_create),
	MYSQL_DEFINE("mysql.user_exists",
	    "Whether an account exists, with that password if one is given.", present_spec,
	    struct user_args, user_exists),
	MYSQL_DEFINE("mysql.user_grants", "An account's grants, or False.", named_spec,
	    struct user_args, user_grants),
	MYSQL_DEFINE("mysql.user_list", "Every account.", mysql_connection_spec, struct user_args,
	    user_list),
	MYSQL_DEFINE(
	    "mysql.user_remove", "Remove an account.", named_spec, struct user_args, user_remove),
	MYSQL_DEFINE("mysql.verify_login", "Whether a user can log in with a password.", login_spec,
	    struct user_args, verify_login),
	{ .run = NULL },
};
