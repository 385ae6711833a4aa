/* postgres_privileges.*: grants some privileges or revokes them, and leaves the others alone. */

#include <string.h>
#include <strings.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/resource.h"
#include "states/lib/sql.h"
#include "states/postgres/acl.h"
#include "states/postgres/client.h"
#include "states/postgres/family.h"
#include "states/postgres/object.h"

#define GRANTABLE " WITH GRANT OPTION"

struct privileges_args {
	struct pg_object object;
	const char *object_name;
	const char *object_type;
	struct value *privileges;
	const char *prepend;
	bool grant_option;
};

#define TYPE_ROW \
	ARG(struct privileges_args, object_type, ARG_TEXT, \
	    "table, sequence, function, schema, database, tablespace, language or group", \
	    .required = true)
#define OPTION_ROW ARG(struct privileges_args, grant_option, ARG_BOOL, "the role may pass them on")

static const struct arg_spec what_spec[] = {
	ARG_NAMED(
	    "name", struct pg_object, name, ARG_TEXT, "the role, or public", .required = true),
	ARG(struct privileges_args, object_name, ARG_TEXT,
	    "the object, or ALL for a schema's tables, sequences or functions", .required = true),
	TYPE_ROW,
	ARG(struct privileges_args, privileges, ARG_ANY,
	    "such as SELECT, or ALL; none for a group"),
	{ 0 },
};

static const struct arg_spec where_spec[] = {
	ARG(struct privileges_args, prepend, ARG_TEXT, "the object's schema", .fallback = "public"),
	PG_DATABASE_ROW("maintenance_db"),
	{ 0 },
};

static const struct arg_spec absent_spec[] = {
	ARGS_OF(what_spec),
	ARGS_OF(where_spec),
	ARGS_OF(pg_login_spec),
	{ 0 },
};

static const struct arg_spec present_spec[] = {
	ARGS_OF(absent_spec),
	OPTION_ROW,
	{ 0 },
};

static const struct arg_spec connect_spec[] = {
	ARGS_OF(where_spec),
	ARGS_OF(pg_server_spec),
	PG_PASSWORD_ROW("password"),
	PG_RUNAS_ROW("runas"),
	{ 0 },
};

static const struct arg_spec grant_spec[] = {
	ARGS_OF(what_spec),
	OPTION_ROW,
	ARGS_OF(connect_spec),
	{ 0 },
};

static const struct arg_spec revoke_spec[] = {
	ARGS_OF(what_spec),
	ARGS_OF(connect_spec),
	{ 0 },
};

static const struct arg_spec list_spec[] = {
	ARG_NAMED(
	    "name", struct privileges_args, object_name, ARG_TEXT, "the object", .required = true),
	TYPE_ROW,
	ARGS_OF(connect_spec),
	{ 0 },
};

struct request {
	const struct privileges_args *args;
	const struct pg_acl_type *type;
	const char *role;
	const char *object; /* as the catalog has it; NULL for all in the schema */
	struct value *named; /* NULL for all privileges */
	bool revokes;
};

static int
parse_privileges(struct task *t, struct request *q)
{
	struct value *given = list_of(t->arena, q->args->privileges);
	struct str text = value_join(t->arena, given, ",");
	const struct value *words = list_split(t->arena, value_str(t->arena, text), ",");
	const struct value *known =
	    list_split(t->arena, value_text(t->arena, q->type->privileges), " ");
	bool all = q->type->code == NULL;

	if (all != (words->len == 0))
		return err_set(
		    t->err, all ? "a group takes no privileges" : "no privileges are named");
	q->named = list_new(t->arena);
	for (size_t i = 0; i < words->len; i++) {
		const char *word = words->items[i]->str.ptr;
		size_t k = 0;

		if (strcasecmp(word, "ALL") == 0 || strcasecmp(word, "ALL PRIVILEGES") == 0) {
			all = true;
			continue;
		}
		while (k < known->len && strcasecmp(word, known->items[k]->str.ptr) != 0)
			k++;
		if (k == known->len)
			return err_set(t->err, "a %s has no privilege '%s', only %s", q->type->name,
			    word, q->type->privileges);
		list_add(q->named, known->items[k]);
	}
	if (all)
		q->named = NULL;
	return 0;
}

static int
parse_request(struct task *t, const struct privileges_args *a, bool revokes, struct request *q)
{
	*q = (struct request){ .args = a,
		.type = pg_acl_type(t, a->object_type),
		.role = strcmp(a->object.name, "PUBLIC") == 0 ? "public" : a->object.name,
		.object = a->object_name,
		.revokes = revokes };
	if (q->type == NULL)
		return -1;
	if (q->type->in_schema && strcasecmp(a->object_name, "ALL") == 0)
		q->object = NULL;
	return parse_privileges(t, q);
}

static int
check_schema(struct task *t, const struct privileges_args *a)
{
	struct pg_acl schemas;

	if (pg_acl_read(t, &a->object.connection, pg_acl_type(t, "schema"), "", false, &schemas) <
	    0)
		return -1;
	if (dict_get(schemas.objects, a->prepend) == NULL)
		return err_set(t->err, "there is no schema %s", a->prepend);
	return 0;
}

/* Narrows the objects down to those that the request means. */
static int
read_objects(struct task *t, struct request *q, struct pg_acl *acl)
{
	const struct privileges_args *a = q->args;

	if (pg_acl_read(t, &a->object.connection, q->type, a->prepend, q->revokes, acl) < 0)
		return -1;
	if (q->object == NULL)
		return q->revokes || acl->objects->len > 0 ? 0 : check_schema(t, a);
	if (dict_get(acl->objects, q->object) == NULL && strcmp(q->type->name, "function") == 0 &&
	    (q->object = pg_acl_function(t, &a->object.connection, a->prepend, a->object_name)) ==
		NULL)
		return -1;
	struct value *roles = dict_get(acl->objects, q->object);

	acl->objects = dict_new(t->arena);
	if (roles != NULL)
		dict_set(acl->objects, q->object, roles);
	else if (!q->revokes)
		return err_set(t->err, "there is no %s %s%s%s", q->type->name, a->object_name,
		    q->type->in_schema ? " in the schema " : "",
		    q->type->in_schema ? a->prepend : "");
	return 0;
}

static bool
is_named(const struct request *q, const struct value *privilege)
{
	return q->named == NULL || list_find(q->named, privilege) != CONTAINER_NOT_FOUND;
}

/*
 * Lists what the role holds, and what it should hold. With several objects, it holds what it has on
 * each of them if the state grants, and what it has on any if the state revokes.
 */
static int
compare(struct task *t, struct request *q, struct value *held, struct value *wanted)
{
	struct pg_acl acl;

	if (read_objects(t, q, &acl) < 0)
		return -1;
	size_t enough = q->revokes ? 1 : acl.objects->len;

	for (size_t i = 0; i < acl.all->len; i++) {
		struct value *privilege = acl.all->items[i];
		struct value *with_option =
		    value_printf(t->arena, "%s" GRANTABLE, privilege->str.ptr);
		bool named = is_named(q, privilege);
		size_t plain = 0;
		size_t grantable = 0;

		for (size_t k = 0; k < acl.objects->len; k++) {
			const struct value *entry =
			    dict_find(dict_get(acl.objects->items[k], q->role), privilege);

			plain += entry != NULL;
			grantable += value_truthy(entry);
		}
		struct value *now = grantable >= enough ? with_option : privilege;

		if (plain >= enough)
			list_add(held, now);
		if (named ? !q->revokes : plain >= enough)
			list_add(wanted, named && q->args->grant_option ? with_option : now);
	}
	for (size_t i = 0; !q->revokes && acl.all->len > 0 && q->named != NULL && i < q->named->len;
	     i++)
		if (list_find(acl.all, q->named->items[i]) == CONTAINER_NOT_FOUND)
			return err_set(
			    t->err, "the server has no privilege %s", q->named->items[i]->str.ptr);
	return 0;
}

static int
read_privileges(const struct resource *r, struct value *found)
{
	struct request q = *(const struct request *)r->context;

	return compare(r->task, &q, dict_ensure(found, "privileges", VALUE_LIST),
		   list_new(r->task->arena)) < 0 ?
	    -1 :
	    1;
}

static int
update_privileges(const struct resource *r)
{
	const struct request *q = r->context;
	const struct privileges_args *a = q->args;
	bool is_group = q->type->code == NULL;
	struct sql sql = pg_sql(r->task);

	sql_add(&sql, "SET search_path = pg_catalog; %s ", q->revokes ? "REVOKE" : "GRANT");
	if (!is_group)
		sql_add(&sql, "%s ON ",
		    q->named != NULL ? value_join(r->task->arena, q->named, ", ").ptr : "ALL");
	/* The server itself has quoted a function's name and arguments. ROUTINE includes
	 * procedures. */
	if (is_group)
		sql_add(&sql, "%I", q->object);
	else if (strcmp(q->type->name, "function") == 0)
		sql_add(&sql, q->object != NULL ? "ROUTINE %I.%s" : "ALL ROUTINES IN SCHEMA %I",
		    a->prepend, q->object);
	else if (q->object == NULL)
		sql_add(&sql, "ALL %ss IN SCHEMA %I", q->type->name, a->prepend);
	else if (q->type->in_schema)
		sql_add(&sql, "%s %I.%I", q->type->name, a->prepend, q->object);
	else
		sql_add(&sql, "%s %I", q->type->name, q->object);
	sql_add(&sql, " %s %I", q->revokes ? "FROM" : "TO", q->role);
	if (a->grant_option)
		sql_add(&sql, is_group ? " WITH ADMIN OPTION" : GRANTABLE);
	return pg_run(r->task, &a->object.connection, &sql);
}

static const struct resource_type access_type = {
	.noun = "access",
	.properties =
	    (const struct property[]){ { .name = "privileges", .flags = PROPERTY_SET }, { 0 } },
	.read = read_privileges,
	.update = update_privileges,
	.dry_run_omits_changes = true,
};

static int
ensure(struct state *st, const struct privileges_args *a, bool revokes)
{
	struct request q;
	struct resource r = resource_new(st, &access_type,
	    str_printf(
		st->arena, "of %s to the %s %s", a->object.name, a->object_type, a->object_name),
	    &q);

	if (parse_request(st->task, a, revokes, &q) < 0)
		return -1;
	if (compare(st->task, &q, list_new(st->arena),
		dict_ensure(r.wanted, "privileges", VALUE_LIST)) == 0)
		return resource_present(&r);
	if (revokes && (q.type->in_schema || str_among(q.type->name, "schema language")) &&
	    pg_lacks_database(st->task, &a->object.connection))
		return state_ok(st, "There is no database %s", a->object.connection.database);
	return resource_unreadable(st);
}

static int
privileges_present(struct state *st, const void *args)
{
	return ensure(st, args, false);
}

static int
privileges_absent(struct state *st, const void *args)
{
	return ensure(st, args, true);
}

static struct value *
privileges_grant(struct task *t, const void *args)
{
	return resource_call(t, privileges_present, args);
}

static struct value *
privileges_revoke(struct task *t, const void *args)
{
	return resource_call(t, privileges_absent, args);
}

static struct value *
has_privileges(struct task *t, const void *args)
{
	struct value *held = list_new(t->arena);
	struct value *wanted = list_new(t->arena);
	struct request q;
	struct pg_acl acl;

	/* As for a revocation, a missing object is no error. */
	if (parse_request(t, args, true, &q) < 0 || read_objects(t, &q, &acl) < 0)
		return NULL;
	if (acl.objects->len == 0)
		return value_bool(false);
	q.revokes = false;
	return compare(t, &q, held, wanted) < 0 ? NULL : value_bool(value_equal(held, wanted));
}

static struct value *
privileges_list(struct task *t, const void *args)
{
	const struct privileges_args *a = args;
	struct request q = { .args = a,
		.type = pg_acl_type(t, a->object_type),
		.object = a->object_name,
		.revokes = true };
	struct value *roles = dict_new(t->arena);
	struct pg_acl acl;

	if (q.type == NULL || read_objects(t, &q, &acl) < 0)
		return NULL;
	dict_extend(roles, dict_get(acl.objects, q.object));
	for (size_t i = 0; q.type->code == NULL && i < roles->len; i++)
		container_replace(roles, i, dict_get(roles->items[i], PG_MEMBER));
	return value_copy(t->arena, roles);
}

const struct state_def pg_privileges_states[] = {
	PG_DEFINE("postgres_privileges.absent", "A role lacks some privileges.", absent_spec,
	    struct privileges_args, privileges_absent),
	PG_DEFINE("postgres_privileges.present", "A role has some privileges.", present_spec,
	    struct privileges_args, privileges_present),
	{ .run = NULL },
};

const struct function_def pg_privileges_functions[] = {
	PG_DEFINE("postgres.has_privileges", "Whether a role has some privileges.", grant_spec,
	    struct privileges_args, has_privileges),
	PG_DEFINE("postgres.privileges_grant", "Grant privileges.", grant_spec,
	    struct privileges_args, privileges_grant),
	PG_DEFINE("postgres.privileges_list", "Each role's privileges on an object.", list_spec,
	    struct privileges_args, privileges_list),
	PG_DEFINE("postgres.privileges_revoke", "Revoke privileges.", revoke_spec,
	    struct privileges_args, privileges_revoke),
	{ .run = NULL },
};
