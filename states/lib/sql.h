/* Builds SQL in which the user's names and texts stay names and texts. */
#ifndef THINCTL_STATES_LIB_SQL_H
#define THINCTL_STATES_LIB_SQL_H

#include "base/arena.h"
#include "base/buf.h"

enum sql_dialect {
	SQL_POSTGRES,
	SQL_MYSQL, /* without the mode NO_BACKSLASH_ESCAPES */
};

struct sql {
	struct buf text;
	enum sql_dialect dialect;
};

struct sql sql_new(struct arena *, enum sql_dialect);
/*
 * Each directive takes a string: %I is quoted as an identifier, %L as a literal, and %s is added as
 * it is. If any of them is NULL, nothing at all is added, which suits an optional clause.
 */
void sql_add(struct sql *, const char *format, ...);

#endif
