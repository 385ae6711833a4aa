#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/path.h"
#include "base/str.h"
#include "cli/history/db.h"
#include "cli/history/record.h"
#include "cli/history/schema.h"
#include "cli/output/output.h"
#include "cli/output/tally.h"
#include "data/container.h"
#include "data/json.h"
#include "data/value.h"

#define LOG_SUFFIX "-wal"
#define INDEX_SUFFIX "-shm"
#define RETRY_SECONDS 0.002

struct db_statement {
	const char *sql;
	sqlite3_stmt *statement;
	struct db_statement *next;
};

int
db_status(const struct db *db)
{
	return db->failure != 0 ? -1 : 0;
}

int
db_fail(struct db *db)
{
	if (db->failure == 0)
		db->failure = SQLITE_ERROR;
	return -1;
}

static bool
is_damaged(const struct db *db)
{
	return db->failure == SQLITE_CORRUPT || db->failure == SQLITE_NOTADB;
}

bool
db_recover(struct db *db)
{
	if (is_damaged(db) || db->failure == SQLITE_BUSY)
		return false;
	db->failure = 0;
	return true;
}

static void
check(struct db *db, int code)
{
	if (db->failure != 0 || code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
		return;
	db->failure = code;
	err_format(&db->err, "%s: %s", db->path, sqlite3_errmsg(db->handle));
	db->err.sys = code == SQLITE_BUSY ? EBUSY : 0;
}

static int
bind_value(sqlite3_stmt *s, int index, const struct value *v)
{
	int64_t integer;

	if (!value_given(v))
		return sqlite3_bind_null(s, index);
	if (value_as_int(v, &integer))
		return sqlite3_bind_int64(s, index, integer);
	if (value_is_number(v))
		return sqlite3_bind_double(s, index, value_as_float(v));
	if (v->kind == VALUE_BYTES)
		return sqlite3_bind_blob64(s, index, v->str.ptr, v->str.len, SQLITE_STATIC);
	if (v->kind == VALUE_STR)
		return sqlite3_bind_text64(
		    s, index, v->str.ptr, v->str.len, SQLITE_STATIC, SQLITE_UTF8);
	struct buf json = buf_new(arena_new());

	output_json_line(&json, v);
	int code = sqlite3_bind_text64(s, index, json.ptr, json.len, SQLITE_TRANSIENT, SQLITE_UTF8);

	arena_free(json.arena);
	return code;
}

sqlite3_stmt *
db_select(struct db *db, const char *sql, const struct value *with)
{
	struct db_statement *p = db->prepared;

	if (db->failure != 0)
		return NULL;
	while (p != NULL && p->sql != sql)
		p = p->next;
	if (p == NULL) {
		p = ARENA_NEW(db->arena, struct db_statement);
		check(db, sqlite3_prepare_v2(db->handle, sql, -1, &p->statement, NULL));
		if (p->statement == NULL)
			return NULL;
		p->sql = sql;
		p->next = db->prepared;
		db->prepared = p;
	}
	sqlite3_stmt *s = p->statement;

	for (int i = 1; i <= sqlite3_bind_parameter_count(s); i++)
		check(db, bind_value(s, i, dict_get(with, sqlite3_bind_parameter_name(s, i) + 1)));
	return s;
}

bool
db_next(struct db *db, sqlite3_stmt *s)
{
	int code = db->failure == 0 && s != NULL ? sqlite3_step(s) : SQLITE_DONE;

	check(db, code);
	if (code != SQLITE_ROW)
		sqlite3_reset(s);
	return code == SQLITE_ROW;
}

struct value *
db_column(struct arena *ar, sqlite3_stmt *s, int column)
{
	const char *declared = sqlite3_column_decltype(s, column);
	struct str kind = str_of(declared != NULL ? declared : "");
	int type = sqlite3_column_type(s, column);
	struct err ignored;

	if (type == SQLITE_NULL)
		return value_none();
	if (str_is(kind, "BOOLEAN"))
		return value_bool(sqlite3_column_int(s, column) != 0);
	if (type == SQLITE_INTEGER)
		return value_int(ar, sqlite3_column_int64(s, column));
	if (type == SQLITE_FLOAT)
		return value_float(ar, sqlite3_column_double(s, column));
	const char *bytes = sqlite3_column_blob(s, column);
	struct str text = { bytes != NULL ? bytes : "", (size_t)sqlite3_column_bytes(s, column) };

	if (!str_is(kind, "JSON_TEXT"))
		return type == SQLITE_BLOB ? value_bytes(ar, text) : value_str(ar, text);
	struct value *parsed = json_parse(ar, str_of(str_dup(ar, text)), NULL, &ignored);

	return parsed != NULL ? parsed : value_none();
}

struct value *
db_row(struct arena *ar, sqlite3_stmt *s)
{
	struct value *row = dict_new_ordered(ar);

	for (int i = 0; i < sqlite3_column_count(s); i++)
		dict_set(row, sqlite3_column_name(s, i), db_column(ar, s, i));
	return row;
}

struct value *
db_first(struct db *db, struct arena *ar, const char *sql, const struct value *with)
{
	sqlite3_stmt *s = db_select(db, sql, with);
	struct value *row = db_next(db, s) ? db_row(ar, s) : NULL;

	sqlite3_reset(s);
	return row;
}

int64_t
db_run(struct db *db, const char *sql, const struct value *with)
{
	sqlite3_stmt *s = db_select(db, sql, with);
	int64_t number = -1;

	while (db_next(db, s))
		number = sqlite3_column_int64(s, 0);
	return number;
}

void
db_begin(struct db *db)
{
	db_run(db, "BEGIN IMMEDIATE", NULL);
}

int
db_commit(struct db *db)
{
	db_run(db, "COMMIT", NULL);
	if (!sqlite3_get_autocommit(db->handle))
		sqlite3_exec(db->handle, "ROLLBACK", NULL, NULL, NULL);
	return db_status(db);
}

static const char *
companion(const struct db *db, const char *suffix)
{
	return str_printf(db->arena, "%s%s", db->path, suffix);
}

/* SQLite has no lock on the log, which closing it here would drop. A checkpoint syncs by itself. */
int
db_sync(struct db *db)
{
	const char *paths[] = { companion(db, LOG_SUFFIX), db->dir };

	for (size_t i = 0; db->failure == 0 && i < COUNT_OF(paths); i++) {
		int fd = open(paths[i], O_RDONLY | O_CLOEXEC);

		if (fd < 0 || fsync(fd) < 0) {
			err_format_sys(&db->err, "cannot sync %s", paths[i]);
			db_fail(db);
		}
		fd_close(&fd);
	}
	return db_status(db);
}

static int
on_busy(void *context, int earlier_calls)
{
	struct db *db = context;

	if (earlier_calls == 0)
		db->waiting_since = clock_microseconds();
	clock_sleep(RETRY_SECONDS);
	return db->owner->may_wait(db->owner->context, tally_seconds_since(db->waiting_since));
}

/* It does not wait, because it would block every writer for as long as somebody reads. */
bool
db_checkpoint(struct db *db)
{
	sqlite3_busy_handler(db->handle, NULL, NULL);
	bool done = db->failure == 0 &&
	    sqlite3_wal_checkpoint_v2(db->handle, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL) ==
		SQLITE_OK;

	sqlite3_busy_handler(db->handle, on_busy, db);
	return done;
}

void
db_checkpoint_above(struct db *db, size_t log_size)
{
	struct stat info;

	if (stat(companion(db, LOG_SUFFIX), &info) == 0 && info.st_size > (off_t)log_size)
		db_checkpoint(db);
}

static void
match_glob(sqlite3_context *call, UNUSED int count, sqlite3_value **arguments)
{
	const char *pattern = (const char *)sqlite3_value_text(arguments[0]);
	const char *text = (const char *)sqlite3_value_text(arguments[1]);

	sqlite3_result_int(call,
	    pattern != NULL && text != NULL &&
		(strcmp(pattern, text) == 0 || str_glob(pattern, text)));
}

int
db_check_owner(const char *path, const struct stat *info, struct err *e)
{
	if (!S_ISREG(info->st_mode) || info->st_uid != geteuid() || (info->st_mode & 022) != 0)
		return err_set(e, "%s is another user's, or others can write to it", path);
	return 0;
}

static int
connect_to(struct db *db, const char *pragmas)
{
	const char *paths[] = { db->path, companion(db, LOG_SUFFIX) };
	struct stat info;

	for (size_t i = 0; i < COUNT_OF(paths); i++)
		if (stat(paths[i], &info) == 0 && db_check_owner(paths[i], &info, &db->err) < 0)
			return db_fail(db);
	check(db,
	    sqlite3_open_v2(
		db->path, &db->handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL));
	if (db->failure != 0)
		return -1;
	if (db->owner != NULL)
		sqlite3_busy_handler(db->handle, on_busy, db);
	/* That checkpoint would make every run wait for the disk before it exits. */
	sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	sqlite3_create_function(
	    db->handle, "fnmatch", 2, SQLITE_UTF8, NULL, match_glob, NULL, NULL);
	check(db, sqlite3_exec(db->handle, pragmas, NULL, NULL, NULL));
	return db_status(db);
}

int
db_open_damaged(struct db *db, const char *path)
{
	*db = (struct db){ .arena = arena_new(), .path = path };
	/* With this, SQLite also reads a file that has been cut short. */
	return connect_to(db, "PRAGMA writable_schema = ON");
}

static void
create_schema(struct db *db)
{
	int64_t started = clock_microseconds();

	db_run(db, "PRAGMA page_size = 4096", NULL);
	db_run(db, "PRAGMA auto_vacuum = FULL", NULL);
	db_run(db, "PRAGMA journal_mode = WAL", NULL);
	/* SQLite does not wait by itself where two processes change the mode at once. */
	while (db->failure == SQLITE_BUSY &&
	    db->owner->may_wait(db->owner->context, tally_seconds_since(started))) {
		db->failure = 0;
		clock_sleep(RETRY_SECONDS);
		db_run(db, "PRAGMA journal_mode = WAL", NULL);
	}
	db_begin(db);
	if (db_run(db, "PRAGMA user_version", NULL) == 0)
		check(db, sqlite3_exec(db->handle, schema, NULL, NULL, NULL));
	db_commit(db);
}

static int
open_current(struct db *db)
{
	/* SQLite would make it readable by all. Its other files get this one's mode. */
	mknod(db->path, S_IFREG | 0600, 0);
	connect_to(db,
	    "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY");
	int64_t version = db_run(db, "PRAGMA user_version", NULL);

	if (version == 0) {
		create_schema(db);
	} else if (db->failure == 0 && version != SCHEMA_VERSION) {
		err_format(&db->err, "%s has version %jd, and this thinctl knows version %d",
		    db->path, (intmax_t)version, SCHEMA_VERSION);
		db_fail(db);
	}
	db_run(db, schema_additions, NULL);
	/* A copy that was restored from a dump has another mode, in which a reader blocks writers.
	 */
	db_run(db, "PRAGMA journal_mode = WAL", NULL);
	return db_status(db);
}

void
db_close(struct db *db)
{
	for (const struct db_statement *p = db->prepared; p != NULL; p = p->next)
		sqlite3_finalize(p->statement);
	sqlite3_close(db->handle);
	arena_free(db->arena);
}

/* Every user has a shared lock on the folder, so none has its files renamed under it. */
static bool
set_aside(struct arena *ar, const char *dir, int lock, const struct err *damage)
{
	const char *path = path_join(ar, dir, DB_FILE);
	const char *name = record_new_name(ar);
	const char *aside = str_printf(ar, "%s/" DB_DAMAGED_PREFIX "%s.db", dir, name);

	if (flock(lock, LOCK_EX | LOCK_NB) < 0 || rename(path, aside) < 0)
		return false;
	rename(str_printf(ar, "%s" LOG_SUFFIX, path), str_printf(ar, "%s" LOG_SUFFIX, aside));
	unlink(str_printf(ar, "%s" INDEX_SUFFIX, path));
	log_warning(
	    "%s; it is kept as %s, and the runs that can still be read are copied from there",
	    damage->text, aside);
	return true;
}

int
db_use(const char *dir, const struct db_owner *owner, int (*work)(struct db *, void *context),
    void *context, struct err *e)
{
	int lock = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	bool is_second = false;
	int rc;

	if (lock < 0)
		return err_sys(e, "cannot open %s", dir);
	struct arena *ar = arena_new();

	for (;; is_second = true) {
		struct db db = { arena_new(), dir, path_join(ar, dir, DB_FILE), .owner = owner };

		flock(lock, LOCK_SH);
		rc = open_current(&db) < 0 || work(&db, context) < 0 ? -1 : db_status(&db);
		if (rc < 0)
			*e = db.err;
		db_close(&db);
		if (!is_damaged(&db) || is_second || !set_aside(ar, dir, lock, e))
			break;
	}
	close(lock);
	arena_free(ar);
	return rc;
}
