#include <zstd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/digest.h"
#include "base/log.h"
#include "base/str.h"
#include "cli/history/db.h"
#include "cli/history/load.h"
#include "cli/history/record.h"
#include "cli/history/store.h"
#include "cli/output/output.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "wire/result.h"

#define DIGEST_DIGITS 32
/* From SQLite's file format, for pages of 4096 bytes. A row's start must have at least 489. */
#define OVERFLOW_PAGE 4092
#define ROW_START 500

bool
store_is_description(const struct value *d, int64_t run)
{
	const struct value *selected = dict_get(d, "selected");

	for (size_t i = 0; selected != NULL && i < selected->len; i++)
		if (selected->items[i]->kind != VALUE_STR)
			return false;
	return dict_text(d, "id") != NULL && record_name_time(dict_get(d, "id")->str) == run &&
	    dict_text(d, "directory") != NULL && value_is(dict_get(d, "options"), VALUE_DICT) &&
	    value_is(dict_get(d, "words"), VALUE_LIST) &&
	    (selected == NULL || selected->kind == VALUE_LIST);
}

/* The parameters of a statement about a run. The caller frees `*ar`. */
static struct value *
parameters(struct arena **ar, int64_t run, const struct value *members)
{
	struct value *with = dict_new(*ar = arena_new());

	dict_extend(with, members);
	dict_set_int(with, "run", run);
	return with;
}

/* Replaces the name under `host` by its number. */
static void
number_host(struct db *db, struct value *with)
{
	int64_t number = db_run(db, "SELECT host FROM hosts WHERE name = :host", with);

	if (number < 0)
		number = db_run(db, "INSERT INTO hosts (name) VALUES (:host) RETURNING host", with);
	dict_set_int(with, "host", number);
}

void
store_run(struct db *db, int64_t run, const struct value *description)
{
	const struct value *selected = dict_get(description, "selected");
	struct arena *ar;
	struct value *with = parameters(&ar, run, description);

	db_run(db,
	    "INSERT OR IGNORE INTO runs (run, id, started, updated, operator, user, function, "
	    "test, cron, words, options, directory, configuration, has_returns) "
	    "VALUES (:run, :id, :started, 0, :operator, :user, :function, "
	    ":test, :cron, :words, :options, :directory, :configuration, 0)",
	    with);
	for (size_t i = 0; selected != NULL && i < selected->len; i++) {
		dict_set(with, "host", selected->items[i]);
		dict_set_int(with, "position", (int64_t)i);
		number_host(db, with);
		db_run(db,
		    "INSERT OR IGNORE INTO results (host, run, step, position) "
		    "VALUES (:host, :run, 0, :position)",
		    with);
	}
	arena_free(ar);
	store_note(db, run, description);
}

void
store_note(struct db *db, int64_t run, const struct value *note)
{
	struct arena *ar;
	struct value *with = parameters(&ar, run, note);

	if (!value_is(dict_get(with, "words"), VALUE_LIST))
		dict_take(with, "words");
	db_run(db,
	    "UPDATE runs SET roots = ifnull(:roots, roots), ended = ifnull(:ended, ended), "
	    "status = ifnull(:status, status), words = ifnull(:words, words) WHERE run = :run",
	    with);
	arena_free(ar);
}

void
store_updated(struct db *db, int64_t run, time_t updated)
{
	struct arena *ar;
	struct value *with = parameters(&ar, run, NULL);

	dict_set_int(with, "updated", updated);
	db_run(db, "UPDATE runs SET updated = max(updated, :updated) WHERE run = :run", with);
	arena_free(ar);
}

/* Many hosts and runs have the same change or failure, and share one row for it. */
static void
store_change(struct db *db, struct arena *ar, struct value *with, size_t position)
{
	struct buf text = buf_new(ar);

	output_json_line(&text, tuple_pair(ar, dict_get(with, "key"), dict_get(with, "entry")));
	dict_set(with, "digest",
	    value_printf(ar, "%.*s", DIGEST_DIGITS, digest_of(ar, DIGEST_SHA256, buf_str(&text))));
	dict_set_int(with, "position", (int64_t)position);
	dict_set_int(with, "detail",
	    db_run(db,
		"INSERT INTO details (digest, last_run, key, function, id, name, sls, entry) "
		"VALUES (:digest, :run, :key, :function, :id, :name, :sls, :entry) "
		"ON CONFLICT (digest) DO UPDATE SET last_run = max(last_run, :run) RETURNING "
		"detail",
		with));
	db_run(db, "INSERT INTO changes VALUES (:host, :run, :step, :position, :detail)", with);
}

/* What an orchestration's step has changed is stored for each of its hosts. */
static bool
is_stored_by_host(const struct state_result *state)
{
	return state->hosts != NULL || result_nested(state->changes) != NULL;
}

/* Without what differs from one run to the next, though nothing else does. */
static struct value *
lasting_entry(struct arena *ar, struct state_result state)
{
	state.number = state.start_time = state.duration = NULL;
	if (is_stored_by_host(&state))
		state.changes = dict_new(ar);
	if (dict_get(state.changes, "pid") != NULL && dict_get(state.changes, "retcode") != NULL) {
		state.changes = container_clone(ar, state.changes);
		dict_take(state.changes, "pid");
	}
	return result_to_entry(ar, &state);
}

static void
store_states(struct db *db, struct arena *ar, struct value *with, const struct value *states)
{
	for (size_t i = 0; i < states->len; i++) {
		struct state_result state = output_state_at(states, i);

		if (result_is_clean(&state) ||
		    (is_stored_by_host(&state) && !result_has_failed(&state)))
			continue;
		dict_set(with, "key", states->keys[i]);
		dict_set(with, "function", value_str(ar, output_state_function(ar, &state)));
		dict_set_text(with, "id", value_show_text(ar, state.id));
		dict_set_text(with, "name", value_show_text(ar, state.name));
		dict_set(with, "sls", value_is(state.sls, VALUE_STR) ? state.sls : value_none());
		dict_set(with, "entry", lasting_entry(ar, state));
		store_change(db, ar, with, i);
	}
}

static void
store_error(struct db *db, struct arena *ar, struct value *with, struct value *returned)
{
	struct value *entry = dict_new(ar);

	dict_set(entry, "error", returned);
	dict_set(with, "entry", entry);
	dict_set(with, "key", value_none());
	store_change(db, ar, with, 0);
}

/*
 * When SQLite moves a row between pages, even secure_delete may leave a copy of it behind. But it
 * copies only the row's start: what is left over once the rest fills whole overflow pages. With
 * this many zeros before a return, that start is zeros.
 */
static size_t
padding_for(size_t size)
{
	return ROW_START + OVERFLOW_PAGE - 1 - (size + OVERFLOW_PAGE - 1) % OVERFLOW_PAGE;
}

static void
store_return(struct db *db, struct arena *ar, struct value *with, const struct value *returned)
{
	struct buf json = buf_new(ar);

	output_json_line(&json, returned);
	size_t room = ZSTD_compressBound(json.len);
	char *packed = arena_alloc(ar, room);
	size_t size = ZSTD_compress(packed, room, json.ptr, json.len, ZSTD_CLEVEL_DEFAULT);

	if (ZSTD_isError(size))
		log_fatal("cannot compress: %s", ZSTD_getErrorName(size));
	dict_set_int(with, "size", (int64_t)json.len);
	dict_set_int(with, "padding", (int64_t)padding_for(size));
	dict_set(with, "zstd", value_bytes(ar, (struct str){ packed, size }));
	db_run(db,
	    "INSERT INTO returns VALUES (:run, :host, :step, :size, zeroblob(:padding), :zstd)",
	    with);
	db_run(db, "UPDATE runs SET has_returns = 1 WHERE run = :run AND NOT has_returns", with);
}

/* The results of states in a return, or NULL. Those of a detached job come with its look-up. */
static const struct value *
states_in(const struct value *returned)
{
	if (dict_get(returned, "function") != NULL && dict_get(returned, "return") != NULL)
		returned = dict_get(returned, "return");
	return returned->len > 0 && output_is_state_run(returned) ? returned : NULL;
}

/* Returns whether it is new. A later step stands where the host's first one does. */
static bool
store_outcome(struct db *db, struct value *with)
{
	db_run(db, "INSERT OR IGNORE INTO outcomes (name) VALUES (:outcome)", with);
	return db_run(db,
		   "INSERT INTO results VALUES (:host, :run, :step, "
		   "(SELECT position FROM results WHERE host = :host AND run = :run), "
		   "(SELECT outcome FROM outcomes WHERE name = :outcome), "
		   ":changed, round(:seconds * 1000), :states) "
		   "ON CONFLICT (host, run, step) DO UPDATE SET outcome = excluded.outcome, "
		   "changed = excluded.changed, milliseconds = excluded.milliseconds, "
		   "states = excluded.states WHERE outcome IS NULL RETURNING 1",
		   with) > 0;
}

bool
store_result(struct db *db, int64_t run, const struct value *result)
{
	struct value *returned = dict_get(result, "return");
	const char *outcome = dict_text(result, "outcome");

	if (dict_text(result, "host") == NULL || outcome == NULL || returned == NULL)
		return false;
	const struct value *states = states_in(returned);
	bool expired = value_truthy(dict_get(result, "expired"));
	struct arena *ar;
	struct value *with = parameters(&ar, run, result);

	dict_set_int(with, "step", dict_int(result, "step", 0));
	if (states != NULL && !expired)
		dict_set_int(with, "states", (int64_t)states->len);
	if (dict_text(result, "step_name") != NULL)
		db_run(db, "INSERT OR IGNORE INTO steps VALUES (:run, :step, :step_name)", with);
	number_host(db, with);
	if (store_outcome(db, with)) {
		if (!expired)
			store_return(db, ar, with, returned);
		if (states != NULL)
			store_states(db, ar, with, states);
		else if (load_is_failure(outcome))
			store_error(db, ar, with, returned);
	}
	arena_free(ar);
	return true;
}
