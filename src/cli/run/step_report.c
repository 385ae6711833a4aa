#include <string.h>

#include "base/log.h"
#include "base/secret.h"
#include "base/str.h"
#include "cli/history/record.h"
#include "cli/output/tally.h"
#include "cli/run/report.h"
#include "cli/run/step_report.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/job/result.h"
#include "fleet/orchestrate/conductor.h"
#include "wire/result.h"

/* A tally keeps the ID that it is first given. */
static const char *
lasting_id(struct report *r, const char *id)
{
	struct tally *t = &r->working;

	return tally_host(t, dict_get(t->index, id) != NULL ? id : str_dup(t->arena, str_of(id)))
	    ->id;
}

static void
on_start(void *context, const struct step_label *step, const char *id)
{
	struct report *r = context;

	id = lasting_id(r, id);
	tally_start(&r->working, id);
	tally_host(&r->working, id)->step = step->name;
	/* The summary names hosts in the order in which they have started. */
	if (!step->is_aside)
		tally_host(&r->reached, id);
}

static void
on_progress(
    void *context, const struct step_label *step, const char *id, const struct state_event *news)
{
	struct report *r = context;

	if (step->is_hidden)
		return;
	tally_progress(&r->working, id, news);
	if (!step->is_aside)
		report_news(r, id, step->name, news);
}

/* A host counts by its first failure, unless the same step is tried again. */
static void
count_host(
    struct report *r, const struct step_label *step, const char *id, struct job_result result)
{
	struct host_tally *host = tally_host(&r->reached, id);
	bool had_failed = host->finished && host->outcome != HOST_SUCCEEDED;

	result.changed |= host->changed;
	if (had_failed && strcmp(host->step, step->name) != 0)
		result.outcome = host->outcome;
	else if (result.outcome != HOST_SUCCEEDED)
		host->step = str_dup(r->reached.arena, str_of(step->name));
	tally_finish(&r->reached, id, result);
}

static void
on_finish(void *context, const struct step_label *step, const char *id, struct job_result result)
{
	struct report *r = context;

	id = lasting_id(r, id);
	struct host_tally *working = tally_host(&r->working, id);
	bool has_run = working->running;

	tally_put_back(&r->working, id);
	if (step->is_aside)
		return;
	struct host_tally host = has_run ? *working : (struct host_tally){ .id = id };
	struct value hidden = { .kind = VALUE_STR, .str = STR(SECRET_MASK) };

	host.outcome = result.outcome;
	host.changed = result.changed;
	log_info("%s, in the step %s: %s", id, step->name, tally_group_name(result.outcome));
	record_step(&r->record, step->number, step->name, &host,
	    step->is_hidden ? &hidden : job_result_for_record(result));
	count_host(r, step, id, result);
}

struct step_audience
step_report_audience(struct report *r)
{
	return (struct step_audience){ r, on_start, on_progress, on_finish };
}
