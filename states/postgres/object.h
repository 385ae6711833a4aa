/* What the states and functions for all kinds of named object on a PostgreSQL server share. */
#ifndef THINCTL_STATES_POSTGRES_OBJECT_H
#define THINCTL_STATES_POSTGRES_OBJECT_H

#include <stdbool.h>

#include "data/args.h"
#include "data/value.h"
#include "states/lib/resource.h"
#include "states/postgres/client.h"
#include "thin/agent.h"
#include "thin/state.h"

/* Each struct of arguments starts with this, so the rows below fit them all. */
struct pg_object {
	const char *name;
	struct pg_connection connection;
};

#define PG_NAME_ROW(word) \
	ARG_NAMED(word, struct pg_object, name, ARG_TEXT, "its name", .required = true)
#define PG_DATABASE_ROW(word, ...) \
	ARG_NAMED(word, struct pg_object, connection.database, ARG_TEXT, \
	    "the database to connect to", __VA_ARGS__)
#define PG_RUNAS_ROW(word) \
	ARG_NAMED(word, struct pg_object, connection.runas, ARG_TEXT, "the system user to act as")
#define PG_PASSWORD_ROW(word) \
	ARG_NAMED(word, struct pg_object, connection.password, ARG_TEXT, \
	    "the password to connect with", .roles = ROLE_SECRET)
#define PG_DEFINE(...) DEFINE(__VA_ARGS__, .signature.settings = PG_SETTINGS)

/* user, db_user, db_password, db_host and db_port; and the same after name and maintenance_db. */
extern const struct arg_spec pg_login_spec[];
extern const struct arg_spec pg_state_spec[];
/* For functions: user, host and port; then maintenance_db and password; then runas. */
extern const struct arg_spec pg_server_spec[];
extern const struct arg_spec pg_connect_spec[];
extern const struct arg_spec pg_function_spec[];
/* The last of those after a name. */
extern const struct arg_spec pg_named_spec[];

struct pg_kind {
	struct resource_type type; /* its context is the arguments */
	const char *query; /* for pg_read(): all such objects, with their properties as columns */
	bool in_database; /* each database has its own */
	int (*want)(struct resource *); /* fills in `wanted`; may be NULL */
};

#define PG_TYPE(word) \
	.noun = (word), .needs_provider = true, .dry_run_omits_changes = true, \
	.read = pg_read_object

int pg_read_object(const struct resource *, struct value *found);
/* pg_run() on the resource's connection. */
int pg_change(const struct resource *, struct sql *);
/* The same for one statement, in which %I is the resource's name. */
int pg_change_named(const struct resource *, const char *format);
/* For `matches`: whether `expression`, in which %L is the wanted text, gives what was found. */
int pg_means(const struct resource *, const char *expression, const struct value *found,
    const struct value *wanted);
/* After a failure to connect: whether the reason is that there is no such database. */
bool pg_lacks_database(struct task *, const struct pg_connection *);

int pg_present(struct state *, const struct pg_kind *, const void *args);
int pg_absent(struct state *, const struct pg_kind *, const void *args);

enum pg_action {
	PG_EXISTS,
	PG_CREATE, /* False if it exists */
	PG_ALTER, /* False if it does not, as is PG_REMOVE */
	PG_REMOVE,
	PG_ENSURE,
};

/* The whole of an execution function. */
struct value *pg_call(struct task *, const struct pg_kind *, enum pg_action, const void *args);
/* A query's rows as texts, under the value of the column `key`, which they keep if `keep` is set.
 */
struct value *pg_list(
    struct task *, const void *args, const char *query, const char *key, bool keep);
/* The entry of a list's dict that has the name in `args`, or None. Passes NULL on. */
struct value *pg_pick(const struct value *list, const void *args);

/* These define a state or a function that only names its kind. */
#define PG_STATE(name, how, kind) \
	static int name(struct state *st, const void *args) \
	{ \
		return how(st, &(kind), args); \
	}
#define PG_FUNCTION(name, action, kind) \
	static struct value *name(struct task *t, const void *args) \
	{ \
		return pg_call(t, &(kind), action, args); \
	}

#endif
