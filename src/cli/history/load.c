#include <string.h>
#include <zstd.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "cli/history/db.h"
#include "cli/history/load.h"
#include "cli/output/tally.h"
#include "data/container.h"
#include "data/json.h"
#include "data/value.h"

static struct value *
parameters(struct arena *ar, int64_t run)
{
	struct value *with = dict_new(ar);

	dict_set_int(with, "run", run);
	return with;
}

struct value *
load_run(struct db *db, struct arena *ar, int64_t run)
{
	return db_first(db, ar, "SELECT * FROM runs WHERE run = :run", parameters(ar, run));
}

struct value *
load_results(struct db *db, struct arena *ar, int64_t run)
{
	struct value *results = list_new(ar);
	/* CROSS JOIN fixes the order of the loops, so that each host costs one look-up. */
	sqlite3_stmt *s = db_select(db,
	    "SELECT run, hosts.name AS host, host AS number, step, outcomes.name AS outcome, "
	    "changed, milliseconds / 1000.0 AS seconds, states, steps.name AS step_name "
	    "FROM hosts CROSS JOIN results USING (host) LEFT JOIN outcomes USING (outcome) "
	    "LEFT JOIN steps USING (run, step) WHERE run = :run ORDER BY step, position",
	    parameters(ar, run));

	while (db_next(db, s))
		list_add(results, db_row(ar, s));
	return results;
}

struct value *
load_own_results(struct db *db, struct arena *ar, int64_t run)
{
	struct value *results = load_results(db, ar, run);

	while (results->len > 0 && dict_text(results->items[results->len - 1], "step_name") != NULL)
		container_remove_at(results, results->len - 1);
	return results;
}

void
load_lasting(struct db *db, struct arena *ar, struct value *result)
{
	struct value *states = dict_new_ordered(ar);
	sqlite3_stmt *s = db_select(db,
	    "SELECT key, entry, position FROM changes JOIN details USING (detail) "
	    "WHERE host = :number AND run = :run AND step = :step ORDER BY position",
	    result);

	dict_set_bool(result, "expired", true);
	dict_set(result, "return", value_given(dict_get(result, "states")) ? states : value_none());
	while (db_next(db, s)) {
		struct value *key = db_column(ar, s, 0);
		struct value *entry = db_column(ar, s, 1);

		if (dict_get(entry, "error") != NULL) {
			dict_set(result, "return", dict_get(entry, "error"));
		} else if (entry->kind == VALUE_DICT) {
			dict_set(entry, "__run_num__", db_column(ar, s, 2));
			dict_put(states, key, entry);
		}
	}
}

static struct value *
unpack(struct arena *ar, const struct value *row)
{
	const struct value *packed = dict_get(row, "zstd");
	size_t size = (size_t)dict_int(row, "size", 0);
	struct err ignored;

	if (!value_is(packed, VALUE_BYTES) ||
	    ZSTD_getFrameContentSize(packed->str.ptr, packed->str.len) != size)
		return NULL;
	char *json = arena_alloc(ar, size + 1);

	if (ZSTD_decompress(json, size, packed->str.ptr, packed->str.len) != size)
		return NULL;
	return json_parse(ar, (struct str){ json, size }, NULL, &ignored);
}

void
load_return(struct db *db, struct arena *ar, struct value *result)
{
	struct value *returned = unpack(ar,
	    db_first(db, ar,
		"SELECT size, zstd FROM returns WHERE run = :run AND host = :number AND step = "
		":step",
		result));

	if (returned != NULL)
		dict_set(result, "return", returned);
	else
		load_lasting(db, ar, result);
}

bool
load_is_failure(const char *outcome)
{
	return outcome == NULL ||
	    (strcmp(outcome, tally_group_name(HOST_SUCCEEDED)) != 0 &&
		strcmp(outcome, tally_group_name(HOST_NOT_SELECTED)) != 0);
}
