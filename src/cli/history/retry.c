#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/str.h"
#include "cli/config/config.h"
#include "cli/history/db.h"
#include "cli/history/description.h"
#include "cli/history/intake.h"
#include "cli/history/load.h"
#include "cli/history/queue.h"
#include "cli/history/record.h"
#include "cli/history/retry.h"
#include "cli/output/output.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/functions/state.h"

/* How many runs are looked at for one that had a failure. */
#define SEARCH_MAX 1000

struct search {
	const struct config *config;
	const char *name; /* NULL for the latest */
	struct value *run; /* the one that was found, with `selected` and `left`; or NULL */
	struct value *latest_failure; /* an earlier one, if that has no host left; or NULL */
	struct value *on_master; /* if `run` is an orchestration: its result, with `return` */
};

/* A record that does not name its configuration can still tell by its -c. */
static bool
is_of_configuration(const struct config *c, const struct value *run)
{
	const struct value *options = dict_get(run, "options");
	const struct value *current = description_of_configuration(c);
	const char *dir = dict_text(options, "config_dir");

	if (config_is_option(c, "roster_file") &&
	    !value_equal(dict_get(options, "roster_file"), config_value(c, "roster_file")))
		return false;
	if (value_given(dict_get(run, "configuration")))
		return value_equal(dict_get(run, "configuration"), current);
	return dir == NULL ||
	    value_is_text(dict_get(current, "config_dir"), fs_real(c->arena, dir));
}

/* Adds the sets of its hosts, and of those on which it did not succeed. */
static struct value *
with_hosts(struct db *db, struct arena *ar, struct value *run)
{
	const struct value *results = load_own_results(db, ar, dict_int(run, "run", 0));
	struct value *selected = dict_ensure(run, "selected", VALUE_SET);
	struct value *left = dict_ensure(run, "left", VALUE_SET);

	for (size_t i = 0; i < results->len; i++) {
		set_add(selected, dict_get(results->items[i], "host"));
		if (load_is_failure(dict_text(results->items[i], "outcome")))
			set_add(left, dict_get(results->items[i], "host"));
	}
	return run;
}

static bool
has_hosts_left(const struct value *run)
{
	return dict_get(run, "left")->len > 0;
}

/* Goes back in time, to the first run of this configuration that had a failure. */
static void
find_latest(struct db *db, struct search *s)
{
	sqlite3_stmt *runs =
	    db_select(db, "SELECT * FROM runs WHERE cron IS NOT 1 ORDER BY run DESC", NULL);
	bool found = false;

	for (int i = 0; !found && i < SEARCH_MAX && db_next(db, runs); i += s->run != NULL) {
		struct arena *ar = arena_new();
		struct value *run = db_row(ar, runs);

		if (is_of_configuration(s->config, run)) {
			found = has_hosts_left(with_hosts(db, ar, run));
			if (s->run == NULL)
				s->run = value_copy(s->config->arena, run);
			else if (found)
				s->latest_failure = value_copy(s->config->arena, run);
		}
		arena_free(ar);
	}
	sqlite3_reset(runs);
}

static bool
is_orchestration(const struct value *run)
{
	return dict_text(run, "function") != NULL &&
	    sls_function_is_orchestration(dict_text(run, "function"));
}

static int
find_run(struct db *db, void *context)
{
	struct search *s = context;
	struct arena *ar = s->config->arena;

	s->run = s->latest_failure = NULL;
	if (s->name == NULL)
		find_latest(db, s);
	else if ((s->run = load_run(db, ar, record_name_time(str_of(s->name)))) != NULL)
		with_hosts(db, ar, s->run);
	if (!is_orchestration(s->run))
		return 0;
	const struct value *results = load_own_results(db, ar, dict_int(s->run, "run", 0));

	s->on_master = results->len > 0 ? results->items[0] : NULL;
	if (s->on_master != NULL)
		load_return(db, ar, s->on_master);
	return 0;
}

/* Such as: 20261225120000000000 ('web*' state.apply, in /srv/site) */
static const char *
describe(struct arena *ar, const struct value *run)
{
	return str_printf(ar, "%s (%s, %sin %s)", dict_text(run, "id"),
	    description_command(ar, run), value_truthy(dict_get(run, "test")) ? "a dry run " : "",
	    dict_text(run, "directory"));
}

static int
check_found(const struct search *s, struct err *e)
{
	const struct config *c = s->config;

	if (s->run == NULL && s->name != NULL)
		return err_set(e, "%s has no record of the run %s", record_dir(c), s->name);
	if (s->run == NULL)
		return err_set(e,
		    "%s has no record of a run with this configuration (%s) and without "
		    "--cron; name a run to repeat another",
		    record_dir(c),
		    c->saltfile != NULL ? c->saltfile : config_text(c, "config_dir"));
	if (queue_is_locked(record_queue_path(c->arena, record_dir(c), dict_text(s->run, "id"))))
		return err_set(e, "the run %s has not ended yet", describe(c->arena, s->run));
	return 0;
}

/* Gives the master's ID, with the results to go on from. */
static struct value *
resume(const struct search *s, struct err *e)
{
	struct arena *ar = s->config->arena;
	struct value *results = dict_get(s->on_master, "return");
	struct value *left = dict_new(ar);

	/* To start again would repeat steps that must run only once. */
	if (dict_get(s->on_master, "expired") != NULL || !value_truthy(results) ||
	    !output_is_state_run(results))
		return err_null(e,
		    "the history has no results of the steps of the run %s; start the "
		    "orchestration again, or name an earlier run of it from --history",
		    describe(ar, s->run));
	log_warning("going on with the run %s from the step that failed", describe(ar, s->run));
	dict_put(left, dict_get(s->on_master, "host"), results);
	return left;
}

struct value *
retry_prepare(const struct config *c, struct command_line *line, struct err *e)
{
	struct arena *ar = c->arena;
	struct search s = { .config = c, .name = line->words.items[0] };

	if (line->words.len > 1)
		return err_null(
		    e, "--retry-failed takes a run's name at most; the rest comes from its record");
	if (intake_and_read(c, true, find_run, &s, e) < 0 || check_found(&s, e) < 0)
		return NULL;
	struct value *hosts = dict_get(s.run, "left");

	if (hosts->len == 0) {
		log_warning("the run %s succeeded on every host, so there is nothing to repeat",
		    describe(ar, s.run));
		if (s.latest_failure != NULL)
			log_warning(
			    "the latest run with a failure is %s; --retry-failed %s repeats it",
			    describe(ar, s.latest_failure), dict_text(s.latest_failure, "id"));
		return hosts;
	}
	if (description_restore(ar, s.run, line, e) < 0)
		return err_null_wrap(e, "cannot repeat the run %s", dict_text(s.run, "id"));
	if (s.on_master != NULL)
		return resume(&s, e);
	log_warning("repeating the run %s on %zu of its %zu hosts", describe(ar, s.run), hosts->len,
	    dict_get(s.run, "selected")->len);
	return hosts;
}
