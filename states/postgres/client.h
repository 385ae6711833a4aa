/* Talks to a PostgreSQL server through psql. No password and no SQL is ever in an argument. */
#ifndef THINCTL_STATES_POSTGRES_CLIENT_H
#define THINCTL_STATES_POSTGRES_CLIENT_H

#include <stdbool.h>

#include "data/value.h"
#include "states/lib/sql.h"
#include "thin/agent.h"

#define PG_SETTINGS \
	"postgres.bins_dir postgres.host postgres.maintenance_db postgres.pass postgres.port " \
	"postgres.timeout postgres.user"
#define PG_SYSTEM_USER "postgres"

/* What is NULL comes from the settings. */
struct pg_connection {
	const char *runas;
	const char *user;
	const char *password;
	const char *host;
	const char *port;
	const char *database;
};

struct sql pg_sql(const struct task *);
/* The path of one of PostgreSQL's programs. */
const char *pg_program(struct task *, const char *name);

/* Runs statements that change something, and stops at the first error. */
int pg_run(struct task *, const struct pg_connection *, struct sql *);
/*
 * The rows of a query of the catalogs, as dicts under the text of their column `name`. The answer
 * is shared with later states (gate_recall()), so it must not be changed.
 */
struct value *pg_read(struct task *, const struct pg_connection *, const char *query);
/* Any query's rows, as a list of dicts in which each value is text. */
struct value *pg_query(struct task *, const struct pg_connection *, const char *query, bool write);

#endif
