/* mysql_grants.*: grants some privileges or revokes them, and leaves the others alone. */

#include <string.h>
#include <strings.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/resource.h"
#include "states/lib/sql.h"
#include "states/mysql/client.h"
#include "states/mysql/family.h"
#include "states/mysql/privileges.h"

struct grant_args {
	struct mysql_connection connection;
	const char *name;
	struct value *grant;
	const char *database;
	const char *user;
	const char *host;
	struct value *ssl_option;
	struct value *grant_option;
	bool escape;
	bool revoke_first;
};

#define NAME_ROW ARG(struct grant_args, name, ARG_TEXT, "only a label")
#define SSL_ROW \
	ARG(struct grant_args, ssl_option, ARG_ANY, \
	    "what the account must connect with: a list of SSL, X509, CIPHER, ISSUER and SUBJECT")

static const struct arg_spec what_spec[] = {
	ARG(struct grant_args, grant, ARG_LIST, "privileges, such as 'select, insert'",
	    .required = true),
	ARG(struct grant_args, database, ARG_TEXT, "such as shop.*, shop.orders or *.*",
	    .required = true),
	ARG(struct grant_args, user, ARG_TEXT, "the account's name", .required = true),
	ARG(struct grant_args, host, ARG_TEXT, "the account's host", .fallback = "localhost"),
	ARG(struct grant_args, grant_option, ARG_ANY, "also the right to pass them on"),
	ARG(struct grant_args, escape, ARG_BOOL, "if False, `database` is written as in SQL",
	    .fallback = "True"),
	{ 0 },
};

static const struct arg_spec revoke_spec[] = {
	ARGS_OF(what_spec),
	ARGS_OF(mysql_connection_spec),
	{ 0 },
};

static const struct arg_spec add_spec[] = {
	ARGS_OF(what_spec),
	SSL_ROW,
	ARGS_OF(mysql_connection_spec),
	{ 0 },
};

static const struct arg_spec absent_spec[] = {
	NAME_ROW,
	ARGS_OF(revoke_spec),
	{ 0 },
};

static const struct arg_spec present_spec[] = {
	NAME_ROW,
	ARG(struct grant_args, revoke_first, ARG_BOOL,
	    "revoke the account's other privileges on `database`"),
	ARGS_OF(add_spec),
	{ 0 },
};

struct request {
	const struct grant_args *args;
	struct mysql_level level;
	bool revokes;
};

/*
 * What the server has for a request. A database such as a_b can have two entries: under its plain
 * name, which matches others too, and under its exact name a\_b, which hides the first.
 */
struct standing {
	struct mysql_catalog catalog;
	const struct value *account; /* NULL if there is none */
	const char *exact_name;
	struct value *exact;
	struct value *plain; /* empty if that entry does not matter */
	struct value *held; /* both together */
};

/* The members of `these` that are among `those`, or that are not. */
static struct value *
filtered(struct arena *ar, const struct value *these, bool among, const struct value *those)
{
	struct value *list = list_new(ar);

	for (size_t i = 0; i < these->len; i++)
		if ((list_find(those, these->items[i]) != CONTAINER_NOT_FOUND) == among)
			list_add(list, these->items[i]);
	return list;
}

static int
read_standing(struct task *t, const struct request *q, struct standing *s)
{
	const struct grant_args *a = q->args;
	struct mysql_level level = q->level;

	if (mysql_catalog_read(t, &a->connection, &s->catalog) < 0)
		return -1;
	if (a->escape && *level.table == '\0' && s->catalog.has_wildcards)
		level.database = str_replace(t->arena, str_of(level.database), "_", "\\_");
	s->account = mysql_catalog_account(&s->catalog, a->user, a->host);
	s->exact_name = level.database;
	s->exact = mysql_catalog_held(t, &s->catalog, s->account, level);
	s->plain = list_new(t->arena);
	if (strcmp(level.database, q->level.database) != 0 && (s->exact->len == 0 || q->revokes))
		s->plain = mysql_catalog_held(t, &s->catalog, s->account, q->level);
	s->held = filtered(t->arena, s->exact, false, s->plain);
	list_extend(s->held, s->plain);
	return 0;
}

/* The text after REQUIRE, from a row of mysql.user or a dict of the options; empty for none. */
static const char *
requirement(struct task *t, const struct value *options, const char *type)
{
	struct sql q = mysql_sql(t);

	for (const char *const *key = WORDS("CIPHER", "ISSUER", "SUBJECT"); *key != NULL; key++)
		if (value_truthy(dict_get(options, *key)))
			sql_add(&q, "%s%s %L", q.text.len > 0 ? " AND " : "", *key,
			    value_show_text(t->arena, dict_get(options, *key)));
	if (q.text.len > 0)
		return buf_text(&q.text);
	return strcmp(type, "ANY") == 0 ? "SSL" : type;
}

/* Each kind of requirement includes the weaker ones. */
static int
want_requirement(struct resource *r, struct value *given)
{
	struct arena *ar = r->task->arena;
	const struct value *items = list_of(ar, value_truthy(given) ? given : NULL);
	struct value *options = dict_new(ar);

	for (size_t i = 0; i < items->len; i++) {
		const struct value *item = items->items[i];

		if (item->kind != VALUE_DICT)
			return err_set(r->task->err, "ssl_option needs items such as 'SSL: True'");
		for (size_t k = 0; k < item->len; k++) {
			const char *given_key = value_show_text(ar, item->keys[k]);
			const char *const *key =
			    WORDS("SSL", "X509", "CIPHER", "ISSUER", "SUBJECT");

			while (*key != NULL && strcasecmp(*key, given_key) != 0)
				key++;
			if (*key == NULL)
				return err_set(r->task->err, "ssl_option has no '%s'", given_key);
			dict_set(options, *key, item->items[k]);
		}
	}
	const char *type = value_truthy(dict_get(options, "SSL")) ? "SSL" : "";
	const char *text =
	    requirement(r->task, options, value_truthy(dict_get(options, "X509")) ? "X509" : type);

	if (*text != '\0')
		dict_set_text(r->wanted, "require", text);
	return 0;
}

static int
read_grants(const struct resource *r, struct value *found)
{
	struct standing s;

	if (read_standing(r->task, r->context, &s) < 0)
		return -1;
	dict_set(found, "privileges", s.held);
	dict_set_text(
	    found, "require", requirement(r->task, s.account, mysql_text(s.account, "ssl_type")));
	return 1;
}

static void
add_statement(struct sql *sql, const struct request *q, bool revokes, struct value *privileges,
    const char *database)
{
	size_t option = list_find(privileges, value_text(sql->text.arena, MYSQL_GRANT_OPTION));
	bool with_option = !revokes && option != CONTAINER_NOT_FOUND;

	if (privileges->len == 0)
		return;
	if (with_option)
		container_replace(privileges, option, value_text(sql->text.arena, "USAGE"));
	sql_add(sql, "%s %s ON %s ", revokes ? "REVOKE" : "GRANT",
	    value_join(sql->text.arena, privileges, ", ").ptr, q->level.routine);
	sql_add(sql, *database != '\0' ? "%I." : "*.", database);
	sql_add(sql, *q->level.table != '\0' ? "%I" : "*", q->level.table);
	sql_add(sql, " %s %L@%L%s;", revokes ? "FROM" : "TO", q->args->user, q->args->host,
	    with_option ? " WITH GRANT OPTION" : "");
}

static int
update_grants(const struct resource *r)
{
	const struct request *q = r->context;
	const struct value *wanted = dict_get(r->wanted, "privileges");
	struct value *gained = resource_gained(r, "privileges");
	struct value *lost = resource_lost(r, "privileges");
	struct sql sql = mysql_sql(r->task);
	struct standing s;

	if (read_standing(r->task, q, &s) < 0)
		return -1;
	/*
	 * Some that stay are granted again: a new exact entry would hide them, and to revoke a
	 * privilege on a table revokes it on the table's columns.
	 */
	bool moves = gained->len > 0 && s.plain->len > 0;

	for (size_t i = 0; i < wanted->len; i++)
		if ((moves || (lost->len > 0 && str_ends(wanted->items[i]->str, ")"))) &&
		    list_find(gained, wanted->items[i]) == CONTAINER_NOT_FOUND)
			list_add(gained, wanted->items[i]);
	sql_add(&sql, "ALTER USER %L@%L REQUIRE %s;", q->args->user, q->args->host,
	    dict_text(r->changing, "require"));
	add_statement(
	    &sql, q, true, filtered(r->task->arena, lost, true, s.plain), q->level.database);
	add_statement(&sql, q, true, filtered(r->task->arena, lost, true, s.exact), s.exact_name);
	add_statement(&sql, q, false, gained, s.exact_name);
	return mysql_run(r->task, &q->args->connection, &sql);
}

static const struct property properties[] = {
	{ .name = "privileges", .flags = PROPERTY_SET },
	{ .name = "require" },
	{ 0 },
};

static const struct resource_type access_type = {
	.noun = "access",
	.properties = properties,
	.read = read_grants,
	.update = update_grants,
	.dry_run_omits_changes = true,
};

/* All that the account should hold at the request's level. */
static struct value *
wanted_privileges(struct task *t, const struct request *q, const struct standing *s)
{
	const struct grant_args *a = q->args;
	struct value *wanted = list_new(t->arena);
	bool all;
	struct value *named = mysql_privileges_parse(
	    t, &s->catalog, value_join(t->arena, a->grant, ",").ptr, q->level, &all);

	if (named == NULL)
		return NULL;
	if (mysql_is_true(t->arena, a->grant_option) && !list_has_text(named, MYSQL_GRANT_OPTION))
		list_add_text(named, MYSQL_GRANT_OPTION);
	for (size_t i = 0; !a->revoke_first && i < s->held->len; i++) {
		struct value *privilege = s->held->items[i];

		if (list_find(named, privilege) == CONTAINER_NOT_FOUND &&
		    !(q->revokes && all && str_ends(privilege->str, ")")))
			list_add(wanted, privilege);
	}
	if (!q->revokes)
		list_extend(wanted, named);
	return wanted;
}

static int
ensure(struct state *st, const struct grant_args *a, bool revokes)
{
	struct request q = { .args = a, .revokes = revokes };
	struct resource r = resource_new(st, &access_type,
	    str_printf(st->arena, "of %s@%s to %s", a->user, a->host, a->database), &q);
	struct standing s;

	if (mysql_level_parse(st->task, a->database, !a->escape, &q.level) < 0 ||
	    want_requirement(&r, a->ssl_option) < 0)
		return -1;
	if (read_standing(st->task, &q, &s) < 0)
		return resource_unreadable(st);
	struct value *wanted = wanted_privileges(st->task, &q, &s);

	if (wanted == NULL)
		return -1;
	if (s.account == NULL && revokes)
		return state_ok(st, "There is no user %s@%s", a->user, a->host);
	/* MariaDB's GRANT would create it, without a password. */
	if (s.account == NULL) {
		err_format(st->err, "there is no user %s@%s", a->user, a->host);
		return resource_unreadable(st);
	}
	dict_set(r.wanted, "privileges", wanted);
	return resource_present(&r);
}

static int
grants_present(struct state *st, const void *args)
{
	return ensure(st, args, false);
}

static int
grants_absent(struct state *st, const void *args)
{
	return ensure(st, args, true);
}

static struct value *
grant_add(struct task *t, const void *args)
{
	return resource_call(t, grants_present, args) != NULL ? value_bool(true) : NULL;
}

static struct value *
grant_revoke(struct task *t, const void *args)
{
	return resource_call(t, grants_absent, args) != NULL ? value_bool(true) : NULL;
}

static struct value *
grant_exists(struct task *t, const void *args)
{
	const struct grant_args *a = args;
	struct request q = { .args = a };
	const struct value *wanted;
	struct standing s;

	if (mysql_level_parse(t, a->database, !a->escape, &q.level) < 0 ||
	    read_standing(t, &q, &s) < 0 || (wanted = wanted_privileges(t, &q, &s)) == NULL)
		return NULL;
	return value_bool(s.account != NULL && wanted->len == s.held->len);
}

const struct state_def mysql_grants_states[] = {
	MYSQL_DEFINE("mysql_grants.absent", "An account lacks some privileges.", absent_spec,
	    struct grant_args, grants_absent),
	MYSQL_DEFINE("mysql_grants.present", "An account has some privileges.", present_spec,
	    struct grant_args, grants_present),
	{ .run = NULL },
};

const struct function_def mysql_grants_functions[] = {
	MYSQL_DEFINE(
	    "mysql.grant_add", "Grant privileges.", add_spec, struct grant_args, grant_add),
	MYSQL_DEFINE("mysql.grant_exists", "Whether an account has some privileges.", revoke_spec,
	    struct grant_args, grant_exists),
	MYSQL_DEFINE("mysql.grant_revoke", "Revoke privileges.", revoke_spec, struct grant_args,
	    grant_revoke),
	{ .run = NULL },
};
