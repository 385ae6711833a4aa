/*
 * The privileges of MariaDB's and MySQL's accounts. A list of them has texts such as "SELECT",
 * "GRANT OPTION", and "UPDATE (`price`)" for one column, each of which is valid SQL.
 */
#ifndef THINCTL_STATES_MYSQL_PRIVILEGES_H
#define THINCTL_STATES_MYSQL_PRIVILEGES_H

#include <stdbool.h>

#include "data/value.h"
#include "states/mysql/client.h"
#include "thin/agent.h"

#define MYSQL_GRANT_OPTION "GRANT OPTION"

/* What a grant is on. A name is empty where the grant has a "*". */
struct mysql_level {
	const char *routine; /* "FUNCTION", "PROCEDURE" or empty */
	const char *database;
	const char *table; /* or the routine's name */
};

/* The server's catalog of privileges. */
struct mysql_catalog {
	const struct value *known; /* the list of the names of all that it has */
	const struct value *accounts;
	const struct value *results;
	bool has_wildcards; /* in a database's name, "_" and "%" match others */
	bool ignores_case; /* in the names of databases and tables */
};

int mysql_catalog_read(struct task *, const struct mysql_connection *, struct mysql_catalog *);
/* The account's row, with the columns of mysql.user about TLS; NULL if there is none. */
const struct value *mysql_catalog_account(
    const struct mysql_catalog *, const char *user, const char *host);
struct value *mysql_catalog_held(
    struct task *, const struct mysql_catalog *, const struct value *account, struct mysql_level);

/* Reads "shop.*", "shop.orders" or "PROCEDURE shop.add". With `quoted`, names can be in backticks.
 */
int mysql_level_parse(struct task *, const char *text, bool quoted, struct mysql_level *);
/* Reads a list such as "select, update (price, stock)". ALL is spelled out, and sets `*all`. */
struct value *mysql_privileges_parse(
    struct task *, const struct mysql_catalog *, const char *text, struct mysql_level, bool *all);

#endif
