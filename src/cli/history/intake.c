#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/path.h"
#include "base/str.h"
#include "cli/config/derived.h"
#include "cli/history/db.h"
#include "cli/history/intake.h"
#include "cli/history/queue.h"
#include "cli/history/record.h"
#include "cli/history/salvage.h"
#include "cli/history/store.h"
#include "cli/history/version1.h"
#include "data/container.h"

/* A run makes its file, locks it and then writes to it. So an empty one may be about to be used. */
#define EMPTY_FILE_SECONDS 60
#define WAIT_FOR_LOCK 2

struct file {
	struct arena *arena;
	const char *path;
	struct stat info;
};

struct reading {
	const struct config *config;
	bool must_be_whole;
	int (*read)(struct db *, void *context);
	void *context;
};

static struct value *
read_whole(struct db *db, const struct file *f)
{
	struct buf text = buf_new(f->arena);

	if (db_status(db) < 0)
		return NULL;
	if (fs_stream(f->path, sink_to_buf(&text), &db->err) == 0)
		return value_from_buf(&text);
	/* Another run may have taken it in meanwhile. */
	if (db->err.sys != ENOENT)
		db_fail(db);
	return NULL;
}

static void
store_damaged(struct db *db, const struct file *f, const struct value *contents)
{
	struct value *with = dict_new(f->arena);

	dict_set_text(with, "name", strrchr(f->path, '/') + 1);
	dict_set_int(with, "updated", f->info.st_mtime);
	dict_set(with, "contents", value_bytes(f->arena, contents->str));
	db_run(db,
	    "INSERT INTO damaged_records SELECT :name, :updated, :contents WHERE NOT EXISTS "
	    "(SELECT 1 FROM damaged_records WHERE name = :name AND contents = :contents)",
	    with);
	if (db_status(db) == 0)
		log_warning("%s is damaged; its bytes are kept in the table damaged_records of %s",
		    f->path, db->path);
}

static void
remove_stored(struct db *db, const struct file *f)
{
	if (db_sync(db) == 0 && unlink(f->path) < 0 && errno != ENOENT)
		log_warning("cannot remove %s: %s", f->path, strerror(errno));
}

static void
take_queued(struct db *db, const struct file *f)
{
	struct queue_reader reader = { .path = f->path };
	bool is_going_on = queue_is_locked(f->path);
	const struct value *contents;

	if (queue_store_news(db, &reader) < 0 || is_going_on)
		return;
	if (reader.is_damaged && (contents = read_whole(db, f)) != NULL)
		store_damaged(db, f, contents);
	remove_stored(db, f);
}

static void
take_version1(struct db *db, const struct file *f)
{
	int64_t run = record_file_time(f->path, VERSION1_SUFFIX);
	const struct value *contents = version1_is_in_use(f->path) ? NULL : read_whole(db, f);

	if (contents == NULL)
		return;
	db_begin(db);
	if (!version1_store(db, run, contents->str))
		store_damaged(db, f, contents);
	store_updated(db, run, f->info.st_mtime);
	db_commit(db);
	remove_stored(db, f);
}

/* A file that cannot be taken in does not stand in the way of the others. */
static void
take(struct db *db, const char *path, void (*how)(struct db *, const struct file *), int *rc)
{
	struct file f = { .path = path };
	struct err e;

	if (db_status(db) < 0 || !db->owner->has_time(db->owner->context) ||
	    lstat(path, &f.info) < 0 ||
	    (f.info.st_size == 0 && difftime(time(NULL), f.info.st_mtime) < EMPTY_FILE_SECONDS))
		return;
	if (db_check_owner(path, &f.info, &e) < 0) {
		log_warning("%s, so it is not taken into the history", e.text);
		return;
	}
	f.arena = arena_new();
	how(db, &f);
	arena_free(f.arena);
	if (db_status(db) < 0) {
		*rc = -1;
		db_recover(db);
	}
}

static void
take_damaged_database(struct db *db, const struct file *f)
{
	salvage_runs(db, f->path);
}

static const char *
version1_dir(const struct config *c)
{
	return path_join(c->arena, derived_cache_dir(c), VERSION1_DIR);
}

int
intake_all(struct db *db, const struct config *c, const char *except)
{
	const char *old_dir = version1_dir(c);
	struct arena *ar = db->arena;
	struct err ignored;
	int rc = 0;

	for (char **name = fs_list(ar, db->dir, &ignored); name != NULL && *name != NULL; name++) {
		const char *path = path_join(ar, db->dir, *name);

		if (str_glob(DB_DAMAGED_PREFIX "*.db", *name))
			take(db, path, take_damaged_database, &rc);
		/* A run that goes on has a keeper of its own, but a reader must not lag behind it.
		 */
		else if (record_file_time(path, RECORD_QUEUE_SUFFIX) >= 0 &&
		    (except == NULL || (strcmp(path, except) != 0 && !queue_is_locked(path))))
			take(db, path, take_queued, &rc);
	}
	for (char **name = fs_list(ar, old_dir, &ignored); name != NULL && *name != NULL; name++)
		if (record_file_time(*name, VERSION1_SUFFIX) >= 0)
			take(db, path_join(ar, old_dir, *name), take_version1, &rc);
	rmdir(old_dir);
	return rc;
}

static bool
may_wait(UNUSED void *context, double waited)
{
	return waited < WAIT_FOR_LOCK;
}

static bool
has_time(UNUSED void *context)
{
	return true;
}

static int
take_in_and_read(struct db *db, void *context)
{
	const struct reading *r = context;

	if (intake_all(db, r->config, NULL) < 0) {
		if (db->failure != SQLITE_BUSY && !db_recover(db))
			return -1;
		if (r->must_be_whole)
			return err_wrap(&db->err, "cannot bring the history up to date");
		log_warning(
		    "some runs are missing, since they cannot be stored yet: %s", db->err.text);
		db->failure = 0;
	}
	/* One snapshot, whatever other runs add or remove meanwhile. Closing the database ends it.
	 */
	db_run(db, "BEGIN", NULL);
	return r->read(db, r->context);
}

int
intake_and_read(const struct config *c, bool must_be_whole, int (*read)(struct db *, void *context),
    void *context, struct err *e)
{
	static const struct db_owner reader = { NULL, may_wait, has_time };
	struct reading r = { c, must_be_whole, read, context };

	if (fs_is_missing(record_dir(c)) && fs_is_missing(version1_dir(c)))
		return 0;
	if (fs_make_dirs(record_dir(c), 0700, e) < 0 ||
	    db_use(record_dir(c), &reader, take_in_and_read, &r, e) < 0)
		return -1;
	return 1;
}
