#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "cli/history/db.h"
#include "cli/history/intake.h"
#include "cli/history/load.h"
#include "cli/history/query.h"
#include "cli/output/tally.h"
#include "data/container.h"
#include "data/value.h"

/* The changes of one host, of the states that :state selects. */
#define HOSTS_CHANGES \
	"FROM changes CROSS JOIN details USING (detail) WHERE host = :host AND run >= :since " \
	"AND (:state IS NULL OR fnmatch(:state, id) OR fnmatch(:state, name) OR " \
	"fnmatch(:state, function) OR fnmatch(:state, sls)) "
#define HOSTS_RESULTS \
	"FROM results WHERE host = :host AND run >= :since AND outcome IS NOT :not_selected "
#define WITH_STATE "AND (run, step) IN (SELECT run, step " HOSTS_CHANGES ") "
#define BEYOND_LIMIT "GROUP BY run ORDER BY run DESC LIMIT 1 OFFSET :limit"
#define ORIGIN_COLUMNS "operator, user, function, words, options, test, cron, roots"
/* It is worth a line to say that so many runs are left out. */
#define FOLDED_MIN 2

enum {
	RUN_ID,
	RUN_ENDED,
	RUN_STATUS,
	RUN_ORIGIN
};

struct search {
	struct db *db;
	struct query *query;
	struct value *with; /* the parameters of every statement */
	struct value *hosts; /* number: name */
	struct value *outcomes; /* number: name */
	struct value *details; /* number: what details_of() has made of it */
	size_t capacity;
};

static struct value *
read_names(struct search *s, const char *sql)
{
	struct arena *ar = s->query->arena;
	struct value *names = dict_new(ar);

	for (sqlite3_stmt *row = db_select(s->db, sql, s->with); db_next(s->db, row);)
		dict_put(names, db_column(ar, row, 0), db_column(ar, row, 1));
	return names;
}

/* Moves :since so far that no host has more runs than the limit. */
static void
narrow_to_limit(struct search *s)
{
	for (size_t i = 0; i < s->hosts->len; i++) {
		dict_set(s->with, "host", s->hosts->keys[i]);
		int64_t beyond = db_run(s->db,
		    s->query->state != NULL ? "SELECT run " HOSTS_CHANGES BEYOND_LIMIT :
					      "SELECT run " HOSTS_RESULTS BEYOND_LIMIT,
		    s->with);

		if (beyond >= 0) {
			dict_set_int(s->with, "since", beyond + 1);
			s->query->has_older = true;
		}
	}
}

/* Rows come in the order of the runs, so the search goes on from `*at`. A new run is inserted. */
static struct past_run *
run_at(struct search *s, size_t *at, int64_t run)
{
	struct query *q = s->query;

	while (*at < q->len && q->runs[*at].run < run)
		++*at;
	if (*at == q->len || q->runs[*at].run != run) {
		q->runs = arena_reserve(q->arena, q->runs, q->len, &s->capacity, sizeof(*q->runs));
		memmove(q->runs + *at + 1, q->runs + *at, (q->len++ - *at) * sizeof(*q->runs));
		q->runs[*at] = (struct past_run){ .run = run };
	}
	return &q->runs[*at];
}

static const char *
outcome_of(const struct search *s, sqlite3_stmt *row)
{
	const struct value number = { .kind = VALUE_INT, .integer = sqlite3_column_int64(row, 1) };
	const struct value *name = dict_find(s->outcomes, &number);

	if (!value_is(name, VALUE_STR))
		return QUERY_UNFINISHED;
	return sqlite3_column_int(row, 2) != 0 && !load_is_failure(name->str.ptr) ?
	    tally_group_name(TALLY_CHANGED) :
	    name->str.ptr;
}

static bool
is_success(const char *outcome)
{
	return strcmp(outcome, tally_group_name(HOST_SUCCEEDED)) == 0 ||
	    strcmp(outcome, tally_group_name(TALLY_CHANGED)) == 0;
}

static void
add_to_step(
    struct search *s, struct past_run *run, int64_t number, struct value *host, const char *outcome)
{
	struct arena *ar = s->query->arena;
	struct value *key = value_int(ar, number);

	if (run->steps == NULL)
		run->steps = dict_new(ar);
	if (dict_find(run->steps, key) == NULL) {
		struct value *with = dict_new(ar);

		dict_set_int(with, "run", run->run);
		dict_set(with, "step", key);
		struct value *step = db_first(
		    s->db, ar, "SELECT name FROM steps WHERE run = :run AND step = :step", with);

		dict_put(run->steps, key, step != NULL ? step : dict_new(ar));
	}
	dict_put(dict_ensure(dict_find(run->steps, key), "hosts", VALUE_DICT), host,
	    value_text(ar, outcome));
}

static void
read_results(struct search *s, struct value *name)
{
	sqlite3_stmt *row = db_select(s->db,
	    s->query->state != NULL ? "SELECT run, outcome, changed, step " HOSTS_RESULTS WITH_STATE
				      "ORDER BY run, step" :
				      "SELECT run, outcome, changed, step " HOSTS_RESULTS
				      "ORDER BY run, step",
	    s->with);

	for (size_t at = 0; db_next(s->db, row);) {
		struct past_run *run = run_at(s, &at, sqlite3_column_int64(row, 0));
		const char *outcome = outcome_of(s, row);

		if (run->hosts == NULL || run->hosts->name != name) {
			struct past_host *host = ARENA_NEW(s->query->arena, struct past_host);

			*host = (struct past_host){ name, outcome, run->hosts };
			run->hosts = host;
		} else if (is_success(run->hosts->outcome) &&
		    strcmp(outcome, tally_group_name(HOST_SUCCEEDED)) != 0) {
			run->hosts->outcome = outcome;
		}
		if (sqlite3_column_int64(row, 3) > 0)
			add_to_step(s, run, sqlite3_column_int64(row, 3), name, outcome);
	}
}

/* The state's entry, under the names that people see. Or else just `error`. */
static const struct value *
details_of(struct search *s, struct value *number)
{
	struct arena *ar = s->query->arena;
	struct value *details = dict_find(s->details, number);

	if (details != NULL)
		return details;
	dict_set(s->with, "detail", number);
	details = db_first(s->db, ar,
	    "SELECT function, id, name, sls, entry FROM details WHERE detail = :detail", s->with);
	if (details == NULL)
		return NULL;
	struct value *entry = dict_take(details, "entry");

	if (dict_get(entry, "error") != NULL)
		details = entry;
	for (size_t i = 0; details != entry && entry->kind == VALUE_DICT && i < entry->len; i++)
		if (!str_starts(entry->keys[i]->str, "__"))
			dict_put(details, entry->keys[i], entry->items[i]);
	if (dict_get(entry, "__rolled_back__") != NULL)
		dict_set(details, "rolled_back", dict_get(entry, "__rolled_back__"));
	dict_put(s->details, number, details);
	return details;
}

static void
read_changes(struct search *s, struct value *name)
{
	struct arena *ar = s->query->arena;
	sqlite3_stmt *row = db_select(
	    s->db, "SELECT run, detail " HOSTS_CHANGES "ORDER BY run, step, position", s->with);

	for (size_t at = 0; db_next(s->db, row);) {
		struct past_run *run = run_at(s, &at, sqlite3_column_int64(row, 0));
		struct value *number = db_column(ar, row, 1);
		struct value *change = dict_find(run->changes, number);

		if (run->changes == NULL)
			run->changes = dict_new(ar);
		if (change == NULL) {
			change = dict_new_ordered(ar);
			dict_set(change, "hosts", list_new(ar));
			dict_extend(change, details_of(s, number));
			dict_put(run->changes, number, change);
		}
		list_add(dict_get(change, "hosts"), name);
	}
}

/* Most runs are cron's, and like the one before, which saves parsing their JSON. */
static void
read_origin(struct search *s, sqlite3_stmt *row, struct past_run *run, struct buf *previous)
{
	struct arena *ar = s->query->arena;
	size_t len = previous->len;

	for (int i = RUN_ORIGIN; i < sqlite3_column_count(row); i++) {
		const char *text = (const char *)sqlite3_column_text(row, i);

		buf_add_text(previous, text != NULL ? text : "");
		buf_add_char(previous, '\0');
	}
	struct str now = str_from(buf_str(previous), len);

	if (str_equal(now, str_slice(buf_str(previous), 0, len))) {
		run->origin = run[-1].origin;
	} else {
		struct value *origin = dict_new_ordered(ar);

		for (int i = RUN_ORIGIN; i < sqlite3_column_count(row); i++)
			dict_set(origin, sqlite3_column_name(row, i), db_column(ar, row, i));
		run->origin = origin;
		memmove(previous->ptr, now.ptr, now.len);
	}
	buf_truncate(previous, now.len);
}

/* Whether both succeeded on the same hosts, and changed nothing. */
static bool
are_quiet_alike(const struct past_run *a, const struct past_run *b)
{
	const char *succeeded = tally_group_name(HOST_SUCCEEDED);
	const struct past_host *one = a->hosts;
	const struct past_host *other = b->hosts;

	for (; one != NULL && other != NULL; one = one->next, other = other->next)
		if (one->name != other->name || strcmp(one->outcome, succeeded) != 0 ||
		    strcmp(other->outcome, succeeded) != 0)
			return false;
	return one == other && a->hosts != NULL && a->changes == NULL && b->changes == NULL;
}

/*
 * Of the quiet runs from `first` to `last`, how many follow the first with its origin, less the one
 * that ends them. Comparing them within SQLite takes a fraction of the time that reading them does.
 */
static size_t
count_folded(struct search *s, const struct past_run *first, const struct past_run *last)
{
	if (last - first <= FOLDED_MIN)
		return 0;
	dict_set(s->with, "name", first->hosts->name);
	dict_set_int(s->with, "first", first->run);
	dict_set_int(s->with, "last", last->run);
	int64_t unlike = db_run(s->db,
	    "SELECT run FROM results CROSS JOIN runs USING (run) "
	    "WHERE host = (SELECT host FROM hosts WHERE name = :name) "
	    "AND results.run > :first AND results.run <= :last AND outcome IS NOT :not_selected "
	    "AND (" ORIGIN_COLUMNS ") IS NOT (SELECT " ORIGIN_COLUMNS
	    " FROM runs WHERE run = :first) "
	    "ORDER BY results.run LIMIT 1",
	    s->with);
	const struct past_run *end = first;

	while (end < last && end[1].run != unlike)
		end++;
	return end - first > FOLDED_MIN ? (size_t)(end - first - 1) : 0;
}

/* Drops a run that has no row, which is possible only if somebody has edited the tables. */
static void
read_runs(struct search *s)
{
	struct query *q = s->query;
	struct buf previous = buf_new(q->arena);
	size_t kept = 0;
	size_t last_quiet = 0;
	sqlite3_stmt *row = db_select(
	    s->db, "SELECT id, ended, status, " ORIGIN_COLUMNS " FROM runs WHERE run = :run", NULL);

	for (size_t i = 0; row != NULL && i < q->len; i++) {
		sqlite3_bind_int64(row, 1, q->runs[i].run);
		if (!db_next(s->db, row))
			continue;
		struct past_run *run = &q->runs[kept++];

		*run = q->runs[i];
		run->id = str_dup(q->arena, str_of((const char *)sqlite3_column_text(row, RUN_ID)));
		run->ended = sqlite3_column_int64(row, RUN_ENDED);
		run->status = sqlite3_column_int(row, RUN_STATUS);
		read_origin(s, row, run, &previous);
		sqlite3_reset(row);
		last_quiet = MAX_OF(last_quiet, i);
		while (q->folds && last_quiet + 1 < q->len &&
		    are_quiet_alike(&q->runs[last_quiet], &q->runs[last_quiet + 1]))
			last_quiet++;
		run->folded = count_folded(s, &q->runs[i], &q->runs[last_quiet]);
		i += run->folded;
	}
	q->len = kept;
}

static int
find_runs(struct db *db, void *context)
{
	struct query *q = context;
	struct search s = { db, q, dict_new(q->arena), .details = dict_new(q->arena) };

	*q = (struct query){ q->arena, q->hosts, q->state, q->since, .limit = q->limit,
		.folds = q->folds };
	dict_set_text(s.with, "hosts", q->hosts);
	dict_set_text(s.with, "state", q->state);
	dict_set_int(s.with, "since", q->since * 1000000);
	dict_set_int(s.with, "limit", (int64_t)q->limit);
	dict_set_text(s.with, "name", tally_group_name(HOST_NOT_SELECTED));
	dict_set_int(s.with, "not_selected",
	    db_run(db, "SELECT outcome FROM outcomes WHERE name = :name", s.with));
	s.outcomes = read_names(&s, "SELECT outcome, name FROM outcomes");
	s.hosts = read_names(
	    &s, "SELECT host, name FROM hosts WHERE fnmatch(:hosts, name) ORDER BY name");
	if (q->limit > 0)
		narrow_to_limit(&s);
	/* Backwards, since each host goes to the front of its list. */
	for (size_t i = s.hosts->len; i-- > 0;) {
		dict_set(s.with, "host", s.hosts->keys[i]);
		read_results(&s, s.hosts->items[i]);
	}
	for (size_t i = 0; i < s.hosts->len; i++) {
		dict_set(s.with, "host", s.hosts->keys[i]);
		read_changes(&s, s.hosts->items[i]);
	}
	if (q->limit > 0 && q->len > q->limit) {
		q->runs += q->len - q->limit;
		q->len = q->limit;
		q->has_older = true;
	}
	read_runs(&s);
	return 0;
}

int
query_run(const struct config *c, struct query *q, struct err *e)
{
	return intake_and_read(c, false, find_runs, q, e) < 0 ? -1 : 0;
}
