#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/resource.h"
#include "states/lib/sql.h"
#include "states/postgres/client.h"
#include "states/postgres/object.h"

/* The server would cut a longer name short, and so act on another object. */
#define NAME_BYTES_MAX 63

#define USER_ROW(word) \
	ARG_NAMED(word, struct pg_object, connection.user, ARG_TEXT, "the role to connect as")
#define HOST_ROW(word) \
	ARG_NAMED(word, struct pg_object, connection.host, ARG_TEXT, \
	    "the server, or the directory of its socket")
#define PORT_ROW(word) \
	ARG_NAMED(word, struct pg_object, connection.port, ARG_TEXT, "the server's port")

const struct arg_spec pg_login_spec[] = {
	PG_RUNAS_ROW("user"),
	USER_ROW("db_user"),
	PG_PASSWORD_ROW("db_password"),
	HOST_ROW("db_host"),
	PORT_ROW("db_port"),
	{ 0 },
};

const struct arg_spec pg_state_spec[] = {
	PG_NAME_ROW("name"),
	PG_DATABASE_ROW("maintenance_db"),
	ARGS_OF(pg_login_spec),
	{ 0 },
};

const struct arg_spec pg_server_spec[] = {
	USER_ROW("user"),
	HOST_ROW("host"),
	PORT_ROW("port"),
	{ 0 },
};

const struct arg_spec pg_connect_spec[] = {
	ARGS_OF(pg_server_spec),
	PG_DATABASE_ROW("maintenance_db"),
	PG_PASSWORD_ROW("password"),
	{ 0 },
};

const struct arg_spec pg_function_spec[] = {
	ARGS_OF(pg_connect_spec),
	PG_RUNAS_ROW("runas"),
	{ 0 },
};

const struct arg_spec pg_named_spec[] = {
	PG_NAME_ROW("name"),
	ARGS_OF(pg_function_spec),
	{ 0 },
};

static const struct pg_connection *
connection_of(const void *args)
{
	return &((const struct pg_object *)args)->connection;
}

int
pg_read_object(const struct resource *r, struct value *found)
{
	const struct pg_kind *kind = (const struct pg_kind *)r->type;
	const struct value *rows = pg_read(r->task, connection_of(r->context), kind->query);

	if (rows == NULL)
		return -1;
	dict_extend(found, dict_get(rows, r->name));
	return found->len > 0;
}

int
pg_change(const struct resource *r, struct sql *q)
{
	return pg_run(r->task, connection_of(r->context), q);
}

int
pg_change_named(const struct resource *r, const char *format)
{
	struct sql q = pg_sql(r->task);

	sql_add(&q, format, r->name, r->name);
	return pg_change(r, &q);
}

int
pg_means(const struct resource *r, const char *expression, const struct value *found,
    const struct value *wanted)
{
	struct sql q = pg_sql(r->task);

	sql_add(&q, "SELECT ");
	sql_add(&q, expression, value_show_text(r->task->arena, wanted));
	sql_add(&q, "::text AS name");
	const struct value *rows = pg_read(r->task, connection_of(r->context), buf_text(&q.text));

	return rows != NULL ? dict_find(rows, found) != NULL : -1;
}

bool
pg_lacks_database(struct task *t, const struct pg_connection *c)
{
	struct pg_connection elsewhere = *c;
	struct task quiet = *t;
	struct err ignored;

	if (c->database == NULL || *c->database == '\0')
		return false;
	quiet.err = &ignored;
	elsewhere.database = NULL;
	const struct value *rows =
	    pg_read(&quiet, &elsewhere, "SELECT datname AS name FROM pg_database");

	return rows != NULL && dict_get(rows, c->database) == NULL;
}

static int
start(struct state *st, const struct pg_kind *kind, const struct pg_object *a, struct resource *r)
{
	*r = resource_new(st, &kind->type, a->name, a);
	if (*a->name == '\0' || strlen(a->name) > NAME_BYTES_MAX)
		return err_set(st->err, "the name of a %s needs 1 to %d bytes", kind->type.noun,
		    NAME_BYTES_MAX);
	return 0;
}

int
pg_present(struct state *st, const struct pg_kind *kind, const void *args)
{
	struct resource r;

	if (start(st, kind, args, &r) < 0 || (kind->want != NULL && kind->want(&r) < 0))
		return -1;
	int rc = resource_present(&r);

	/* As in Salt, a dry run has no changes for what does not exist yet. */
	if (st->test && r.found->len == 0)
		container_clear(st->changes);
	return rc;
}

int
pg_absent(struct state *st, const struct pg_kind *kind, const void *args)
{
	const struct pg_connection *c = connection_of(args);
	struct resource r;

	if (start(st, kind, args, &r) < 0)
		return -1;
	if (kind->in_database && pg_read_object(&r, r.found) < 0 && pg_lacks_database(st->task, c))
		return state_ok(st, "There is no database %s", c->database);
	int rc = resource_absent(&r);

	if (st->test)
		container_clear(st->changes);
	return rc;
}

struct value *
pg_call(struct task *t, const struct pg_kind *kind, enum pg_action action, const void *args)
{
	struct task own = *t;
	struct state st = state_for_function(&own);
	struct resource r =
	    resource_new(&st, &kind->type, ((const struct pg_object *)args)->name, args);
	int exists = kind->type.read(&r, r.found);

	if (exists < 0)
		return NULL;
	if (action == PG_EXISTS)
		return value_bool(exists);
	if (action != PG_ENSURE && exists == (action == PG_CREATE))
		return value_bool(false);
	if ((action == PG_REMOVE ? pg_absent : pg_present)(&st, kind, args) < 0)
		return NULL;
	return value_bool(true);
}

struct value *
pg_list(struct task *t, const void *args, const char *query, const char *key, bool keep)
{
	const struct value *rows = pg_query(t, connection_of(args), query, false);
	struct value *list = dict_new(t->arena);

	if (rows == NULL)
		return NULL;
	for (size_t i = 0; i < rows->len; i++) {
		struct value *row = rows->items[i];
		struct value *name = keep ? dict_get(row, key) : dict_take(row, key);

		if (name != NULL)
			dict_put(list, name, row);
	}
	return list;
}

struct value *
pg_pick(const struct value *list, const void *args)
{
	struct value *entry = dict_get(list, ((const struct pg_object *)args)->name);

	return list == NULL || entry != NULL ? entry : value_none();
}
