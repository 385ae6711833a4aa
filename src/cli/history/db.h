/*
 * The history's SQLite database. The first failure is remembered, and every statement after it does
 * nothing, so a caller checks once, when it commits.
 */
#ifndef THINCTL_CLI_HISTORY_DB_H
#define THINCTL_CLI_HISTORY_DB_H

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"

#define DB_FILE "history.db"
/* The start of the name of a damaged database that has been set aside. */
#define DB_DAMAGED_PREFIX "damaged-"

/* How patient the user of a database is. */
struct db_owner {
	void *context;
	bool (*may_wait)(void *context, double seconds_so_far); /* for another's lock */
	bool (*has_time)(void *context); /* for one more step of work that a later run can do */
};

struct db {
	struct arena *arena;
	const char *dir;
	const char *path;
	const struct db_owner *owner;
	sqlite3 *handle;
	struct db_statement *prepared;
	int64_t waiting_since;
	int failure; /* SQLite's code, or 0 */
	struct err err; /* `sys` is EBUSY for a lock */
};

/*
 * Opens the database in `dir`, which makes it if need be, and calls `work`. If it turns out to be
 * damaged, it is set aside, and `work` is called again with a new one.
 */
int db_use(const char *dir, const struct db_owner *, int (*work)(struct db *, void *context),
    void *context, struct err *);
/* For reading what is left of a damaged one. Close it even if this fails. */
int db_open_damaged(struct db *, const char *path);
void db_close(struct db *);

/* -1 if something has failed. */
int db_status(const struct db *);
/* Counts the error in `err` as the database's failure, and returns -1. */
int db_fail(struct db *);
/* Forgets a failure, unless it is damage or a lock. Returns whether it did. */
bool db_recover(struct db *);
/* The history says what to run, and with which ssh, so no other user may have written it. */
int db_check_owner(const char *path, const struct stat *, struct err *);

/*
 * `sql` is prepared once, and must last as long as the database. A parameter such as :host takes
 * that member of the dict `with`; a container is bound as JSON. SQL has fnmatch(GLOB, TEXT), which
 * is str_glob(). A statement is in use until db_next() has returned false, or until
 * sqlite3_reset().
 */
sqlite3_stmt *db_select(struct db *, const char *sql, const struct value *with);
bool db_next(struct db *, sqlite3_stmt *);
/* Columns that are declared as BOOLEAN or JSON_TEXT come back as what was stored. */
struct value *db_column(struct arena *, sqlite3_stmt *, int column) NONNULL_RESULT;
/* The current row, as a dict. */
struct value *db_row(struct arena *, sqlite3_stmt *) NONNULL_RESULT;
/* The first row, or NULL. */
struct value *db_first(struct db *, struct arena *, const char *sql, const struct value *with);
/* Runs a statement to its end. Returns the last row's first column as a number, or else -1. */
int64_t db_run(struct db *, const char *sql, const struct value *with);

void db_begin(struct db *);
/* Rolls back instead if anything has failed. A commit survives kill -9, but is not synced. */
int db_commit(struct db *);
int db_sync(struct db *);
/* Empties the write-ahead log into the file. Returns false if another process is in the way. */
bool db_checkpoint(struct db *);
void db_checkpoint_above(struct db *, size_t log_size);

#endif
