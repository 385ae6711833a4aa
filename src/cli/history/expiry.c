#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/words.h"
#include "cli/config/config.h"
#include "cli/history/db.h"
#include "cli/history/expiry.h"
#include "cli/history/record.h"
#include "data/container.h"
#include "data/value.h"

#define DEFAULT_KEEP_SECONDS (365 * 86400.0)
/* This file exists from a removal until a checkpoint has overwritten what was removed. */
#define UNERASED_MARK "unerased"

#define OF_THIS_RUN "host IN (SELECT host FROM hosts) AND run = :run"
#define DELETE_RETURNS "DELETE FROM returns WHERE run = :run"

struct rule {
	const char *oldest; /* selects the next row to go, if it was last updated before :limit */
	const char *const *removal;
};

static const struct rule for_returns = {
	"SELECT run, id FROM runs WHERE has_returns AND updated < :limit ORDER BY updated LIMIT 1",
	WORDS(DELETE_RETURNS, "UPDATE runs SET has_returns = 0 WHERE run = :run"),
};

/* Runs go strictly in order, so a detail that no later run has is no longer needed. */
static const struct rule for_runs = {
	"SELECT run, id FROM runs WHERE run = (SELECT min(run) FROM runs) AND updated < :limit",
	WORDS("DELETE FROM details WHERE last_run = :run AND detail IN "
	      "(SELECT detail FROM changes WHERE " OF_THIS_RUN ")",
	    "DELETE FROM changes WHERE " OF_THIS_RUN, "DELETE FROM results WHERE " OF_THIS_RUN,
	    DELETE_RETURNS, "DELETE FROM steps WHERE run = :run",
	    "DELETE FROM runs WHERE run = :run",
	    "DELETE FROM hosts WHERE NOT EXISTS (SELECT 1 FROM results WHERE host = hosts.host)"),
};

static const struct rule for_damaged_records = {
	"SELECT rowid AS row, name AS id FROM damaged_records WHERE updated < :limit LIMIT 1",
	WORDS("DELETE FROM damaged_records WHERE rowid = :row"),
};

static void
apply_rule(struct db *db, const struct rule *rule, double keep, const char *mark)
{
	struct value *with = dict_new(db->arena);
	const struct value *row;

	dict_set(with, "limit", value_float(db->arena, (double)time(NULL) - keep));
	/* Most runs find nothing, and so take no lock. A run that is still in the queue stays. */
	while (keep > 0 && (row = db_first(db, db->arena, rule->oldest, with)) != NULL &&
	    !fs_exists(record_queue_path(db->arena, db->dir, dict_text(row, "id")))) {
		mknod(mark, S_IFREG | 0600, 0);
		db_begin(db);
		for (const char *const *sql = rule->removal; *sql != NULL; sql++)
			db_run(db, *sql, row);
		if (db_commit(db) < 0 || !db->owner->has_time(db->owner->context))
			break;
	}
}

/* By default a run is kept at least as long as its returns. */
static double
history_seconds(const struct config *c)
{
	double returns = record_keep_seconds(c);

	if (config_value(c, "keep_history") != NULL)
		return config_seconds(c, "keep_history");
	return returns > 0 ? MAX_OF(returns, DEFAULT_KEEP_SECONDS) : 0;
}

int
expiry_apply(struct db *db, const struct config *c)
{
	const char *mark = path_join(db->arena, db->dir, UNERASED_MARK);

	apply_rule(db, &for_returns, record_keep_seconds(c), mark);
	apply_rule(db, &for_runs, history_seconds(c), mark);
	apply_rule(db, &for_damaged_records, history_seconds(c), mark);
	if (fs_exists(mark) && db_checkpoint(db))
		unlink(mark);
	return db_status(db);
}
