#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/log.h"
#include "base/str.h"
#include "cli/history/db.h"
#include "cli/history/intake.h"
#include "cli/history/listing.h"
#include "cli/history/load.h"
#include "cli/history/queue.h"
#include "cli/history/record.h"
#include "cli/output/printout.h"
#include "cli/output/tally.h"
#include "cli/run/replay.h"
#include "cli/run/report.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/job/job.h"

struct replay {
	const struct config *config;
	const char *id;
	struct value *run; /* NULL if there is none */
	struct value *results;
	bool expired;
};

/* All is read first, so that a pager does not keep the database open. */
static int
read_run(struct db *db, void *context)
{
	struct replay *r = context;
	struct arena *ar = r->config->arena;
	int64_t run = record_name_time(str_of(r->id));

	r->run = load_run(db, ar, run);
	r->results = load_own_results(db, ar, run);
	for (size_t i = 0; i < r->results->len; i++) {
		if (dict_text(r->results->items[i], "outcome") == NULL)
			continue;
		load_return(db, ar, r->results->items[i]);
		r->expired |= dict_get(r->results->items[i], "expired") != NULL;
	}
	return 0;
}

static struct job_result
result_of(const struct replay *r, const struct value *stored)
{
	const struct config *c = r->config;
	struct job_result result = { tally_outcome_named(dict_get(stored, "outcome")),
		value_truthy(dict_get(stored, "changed")), .value = dict_get(stored, "return") };

	if (result.value == NULL)
		return job_failure(c->arena, HOST_LOST,
		    queue_is_locked(record_queue_path(c->arena, record_dir(c), r->id)) ?
			"the run has no result of this host yet" :
			"the run ended before a result of this host was recorded");
	if (dict_get(stored, "expired") != NULL && !value_given(result.value))
		result.value = value_text(c->arena, "The return has expired.");
	return result;
}

static void
show_heading(const struct replay *r, const struct report *report)
{
	struct output_style style = report->printout.style;
	struct buf heading = buf_new(r->config->arena);

	style.colour = printout_wants_colour(r->config, STDERR_FILENO);
	listing_add_heading(&heading, &style, r->id, r->run);
	if (report->printout.outputter->for_people)
		log_pass_on(buf_str(&heading));
	if (r->expired)
		log_warning("the full returns have expired; only changes and failures are left");
}

int
replay_run(const struct config *c, const char *id, struct err *e)
{
	struct replay r = { c, .id = id };
	struct report report;

	if (intake_and_read(c, false, read_run, &r, e) < 0)
		return -1;
	if (r.run == NULL)
		return err_set(e, "%s has no record of the run %s; --history lists the runs",
		    record_dir(c), id);
	const char *function = dict_text(r.run, "function");
	struct job job = { .function = function != NULL ? function : "",
		.test = value_truthy(dict_get(r.run, "test")) };

	dict_set_bool(
	    c->values, "local", value_truthy(dict_get(dict_get(r.run, "options"), "local")));
	if (report_start(&report, c, &job, r.results->len, NULL, e) < 0)
		return -1;
	struct output_style *style = &report.printout.style;

	style->started = dict_int(r.run, "started", 0);
	style->ended = dict_int(r.run, "ended", dict_int(r.run, "updated", 0));
	report.tally.started -= (style->ended - style->started) * 1000000;
	show_heading(&r, &report);
	for (size_t i = 0; i < r.results->len; i++) {
		const struct value *stored = r.results->items[i];
		const char *host = dict_text(stored, "host");

		if (value_is_number(dict_get(stored, "seconds")))
			tally_host(&report.tally, host)->seconds =
			    value_as_float(dict_get(stored, "seconds"));
		report_host(&report, host, result_of(&r, stored));
	}
	report_finish(&report, &job);
	return report.unwritten ? err_set(e, "the run was not shown in full") : 0;
}
