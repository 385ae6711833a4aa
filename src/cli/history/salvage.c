#include <sys/stat.h>

#include "base/arena.h"
#include "base/fs.h"
#include "base/str.h"
#include "cli/history/db.h"
#include "cli/history/load.h"
#include "cli/history/salvage.h"
#include "cli/history/store.h"
#include "data/container.h"
#include "data/value.h"

/* A scan stops at a damaged page, so the table is read from both ends. */
static struct value *
readable_runs(struct db *old)
{
	static const char *const scans[] = { "SELECT run FROM runs ORDER BY run DESC",
		"SELECT run FROM runs ORDER BY run" };
	struct value *runs = container_new(old->arena, VALUE_SET);

	for (size_t i = 0; i < COUNT_OF(scans); i++) {
		sqlite3_stmt *s = db_select(old, scans[i], NULL);

		while (db_next(old, s))
			set_add(runs, value_int(old->arena, sqlite3_column_int64(s, 0)));
		old->failure = 0;
	}
	return runs;
}

static void
copy_result(struct db *db, struct db *old, struct arena *ar, int64_t run, struct value *result)
{
	old->failure = 0;
	load_return(old, ar, result);
	if (old->failure != 0) {
		old->failure = 0;
		load_lasting(old, ar, result);
	}
	store_result(db, run, result);
}

static void
copy_run(struct db *db, struct db *old, struct arena *ar, int64_t run)
{
	old->failure = 0;
	struct value *description = load_run(old, ar, run);

	if (!store_is_description(description, run))
		return;
	const struct value *results = load_results(old, ar, run);
	struct value *selected = dict_ensure(description, "selected", VALUE_LIST);

	for (size_t i = 0; i < results->len; i++)
		if (dict_int(results->items[i], "step", 0) == 0)
			list_add(selected, dict_get(results->items[i], "host"));
	db_begin(db);
	store_run(db, run, description);
	store_updated(db, run, (time_t)dict_int(description, "updated", 0));
	for (size_t i = 0; i < results->len; i++)
		copy_result(db, old, ar, run, results->items[i]);
	db_commit(db);
}

int
salvage_runs(struct db *db, const char *path)
{
	const char *mark = str_printf(db->arena, "%s.copied", path);
	struct db old;
	size_t done = 0;

	if (fs_exists(mark))
		return 0;
	const struct value *runs =
	    db_open_damaged(&old, path) == 0 ? readable_runs(&old) : list_new(old.arena);

	for (; done < runs->len && db_status(db) == 0 && db->owner->has_time(db->owner->context);
	     done++) {
		struct arena *ar = arena_new();

		if (load_run(db, ar, runs->items[done]->integer) == NULL)
			copy_run(db, &old, ar, runs->items[done]->integer);
		arena_free(ar);
	}
	if (done == runs->len && db_sync(db) == 0)
		mknod(mark, S_IFREG | 0600, 0);
	db_close(&old);
	return db_status(db);
}
