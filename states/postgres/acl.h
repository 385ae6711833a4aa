/* Reads who holds which privileges on PostgreSQL's objects. */
#ifndef THINCTL_STATES_POSTGRES_ACL_H
#define THINCTL_STATES_POSTGRES_ACL_H

#include <stdbool.h>

#include "data/value.h"
#include "states/postgres/client.h"
#include "thin/agent.h"

/* The only privilege of the type "group". */
#define PG_MEMBER "MEMBER"

struct pg_acl_type {
	const char *name;
	const char *privileges; /* separated by spaces; a server may lack some */
	const char *code; /* for acldefault(); NULL for a group */
	const char *objects; /* a query for their schema, name, ACL and owner */
	bool in_schema;
};

struct pg_acl {
	const struct value *all; /* the list of the privileges that the server has for the type */
	/* By the object's name, then the role's and the privilege's: whether it can be passed on.
	 */
	struct value *objects;
};

const struct pg_acl_type *pg_acl_type(struct task *, const char *name);
/*
 * A missing schema has no objects. Functions are named as "add(integer,integer)". With
 * `columns_too`, a privilege on any column of a table counts as one on the table.
 */
int pg_acl_read(struct task *, const struct pg_connection *, const struct pg_acl_type *,
    const char *schema, bool columns_too, struct pg_acl *);
/* Asks the server for that name of a function, which may be spelled "add(int, int)"; or "". */
const char *pg_acl_function(
    struct task *, const struct pg_connection *, const char *schema, const char *spelling);

#endif
