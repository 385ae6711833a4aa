/* The drivers of sdb: a row in sdb.c and a file for each. */
#ifndef THINCTL_SLS_SDB_DRIVER_H
#define THINCTL_SLS_SDB_DRIVER_H

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"
#include "sls/sdb/sdb.h"

struct sdb_query {
	struct arena *arena;
	struct err *err;
	struct sdb *sdb;
	struct value *profile; /* with its references resolved, and without `driver` */
	const char *key;
};

/*
 * Each returns 1 and the value, which it has made a secret if it is one, or -1. A driver of plain
 * data returns 0, with a message, for a key that it does not have.
 */
int sdb_from_command(const struct sdb_query *, struct value **);
int sdb_from_env(const struct sdb_query *, struct value **);
int sdb_from_pass(const struct sdb_query *, struct value **);
int sdb_from_vault(const struct sdb_query *, struct value **);
int sdb_from_yaml(const struct sdb_query *, struct value **);

#endif
