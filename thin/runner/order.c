/* Runs each state after its requisites, and decides from their results whether it runs at all. */

#include <string.h>

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "thin/runner/plan.h"
#include "thin/state.h"

/* What a state's requisites, taken together, say about running it. */
enum verdict {
	VERDICT_RUN,
	VERDICT_WATCHED_CHANGE,
	VERDICT_FAILED,
	VERDICT_NO_PREREQ_CHANGE,
	VERDICT_NO_FAILURE,
	VERDICT_NO_CHANGE,
};

enum sense {
	SENSE_REQUIRE,
	SENSE_WATCH,
	SENSE_PREREQ,
	SENSE_ONFAIL,
	SENSE_ONCHANGES,
};

/* In the order in which they run. With `any`, one successful state is enough. */
static const struct kind {
	const char *name;
	enum sense sense;
	bool any;
} kinds[] = {
	{ "require", SENSE_REQUIRE, false },
	{ "require_any", SENSE_REQUIRE, true },
	{ "watch", SENSE_WATCH, false },
	{ "watch_any", SENSE_WATCH, true },
	{ "prereq", SENSE_PREREQ, false },
	{ "onfail", SENSE_ONFAIL, true },
	{ "onfail_any", SENSE_ONFAIL, true },
	{ "onfail_all", SENSE_ONFAIL, false },
	{ "onchanges", SENSE_ONCHANGES, false },
	{ "onchanges_any", SENSE_ONCHANGES, true },
	{ "prerequired", SENSE_REQUIRE, false },
};

/* The outcome of the states that one kind of requisite names. */
struct tally {
	size_t total;
	size_t failed;
	size_t succeeded;
	size_t pending;
	size_t ran_well; /* neither failed nor skipped */
	size_t changed; /* and did not fail */
};

static void forecast(struct plan *, struct step *, const struct step *needed_by);

const struct value *
order_requisites(const struct step *step, const char *kind)
{
	static const struct value none = { .kind = VALUE_LIST };
	const struct value *numbers = dict_get(dict_get(step->entry, "requisites"), kind);

	return numbers != NULL ? numbers : &none;
}

/*
 * The dry run for a `prereq` comes before the state that has the prereq, so it cannot wait for it.
 */
static const struct value *
required_steps(const struct step *step, const struct kind *kind, bool forecasting)
{
	return order_requisites(
	    step, forecasting && strcmp(kind->name, "prerequired") == 0 ? "" : kind->name);
}

/* If a required state must wait for the `prereq` being decided, its dry run's result is used. */
static const struct outcome *
outcome_for(const struct step *required, const struct kind *kind)
{
	bool has_run = required->progress == STEP_DONE && kind->sense != SENSE_PREREQ;

	return !has_run && required->forecast_progress == STEP_DONE ? &required->forecast :
								      &required->outcome;
}

static struct tally
count(const struct plan *plan, const struct value *numbers, const struct kind *kind)
{
	struct tally tally = { .total = numbers->len };

	for (size_t i = 0; i < numbers->len; i++) {
		const struct outcome *outcome =
		    outcome_for(&plan->steps[numbers->items[i]->integer], kind);
		bool failed = outcome->result == STATE_FAILED;

		tally.failed += failed;
		tally.succeeded += outcome->result == STATE_SUCCEEDED;
		tally.pending += outcome->result == STATE_PENDING;
		tally.ran_well += !failed && !outcome->skipped;
		tally.changed += !failed && outcome->changed;
	}
	return tally;
}

static bool
fails(const struct tally *tally, const struct kind *kind)
{
	if (kind->sense == SENSE_ONFAIL || tally->failed == 0)
		return false;
	/* A failure is no change. But beside one, it must keep the state from acting on half of it.
	 */
	if (kind->sense == SENSE_ONCHANGES)
		return !kind->any && tally->changed > 0;
	return !(kind->any && tally->ran_well > 0);
}

static enum verdict
judge(const struct plan *plan, const struct step *step, bool forecasting)
{
	bool watched_change = false;
	bool has_prereq = false;
	bool prereq_pending = false;
	bool has_onchanges = false;
	bool onchanges_met = false;
	bool onfail_unmet = false;

	for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
		struct tally tally = count(plan, required_steps(step, kind, forecasting), kind);

		if (fails(&tally, kind))
			return VERDICT_FAILED;
		if (tally.total == 0)
			continue;
		watched_change |= kind->sense == SENSE_WATCH && tally.changed > 0;
		has_prereq |= kind->sense == SENSE_PREREQ;
		prereq_pending |= kind->sense == SENSE_PREREQ && tally.pending > 0;
		has_onchanges |= kind->sense == SENSE_ONCHANGES;
		onchanges_met |= kind->sense == SENSE_ONCHANGES && tally.changed > 0;
		onfail_unmet |= kind->sense == SENSE_ONFAIL &&
		    (kind->any ? tally.succeeded == tally.total : tally.succeeded > 0);
	}
	watched_change &= step->def != NULL && step->def->watch != NULL;

	if (has_prereq && !prereq_pending)
		return VERDICT_NO_PREREQ_CHANGE;
	if (onfail_unmet && !(onchanges_met && watched_change))
		return VERDICT_NO_FAILURE;
	if (has_onchanges && !onchanges_met)
		return VERDICT_NO_CHANGE;
	return watched_change ? VERDICT_WATCHED_CHANGE : VERDICT_RUN;
}

bool
order_is_sure_to_run(const struct plan *plan, const struct step *step, const struct value *assumed)
{
	for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
		const struct value *numbers = order_requisites(step, kind->name);

		for (size_t i = 0; i < numbers->len; i++)
			if (plan->steps[numbers->items[i]->integer].progress != STEP_DONE &&
			    (!str_starts(str_of(kind->name), "require") ||
				dict_find(assumed, numbers->items[i]) == NULL))
				return false;
	}
	return judge(plan, step, false) <= VERDICT_WATCHED_CHANGE;
}

static const char *
failed_requisites(const struct plan *plan, const struct step *step, struct arena *ar)
{
	struct value *names = container_new(ar, VALUE_SET);

	for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
		const struct value *numbers = order_requisites(step, kind->name);

		for (size_t i = 0; i < numbers->len && kind->sense != SENSE_ONFAIL; i++) {
			const struct step *required = &plan->steps[numbers->items[i]->integer];

			if (outcome_for(required, kind)->result == STATE_FAILED)
				set_add(names,
				    value_printf(ar, "%s.%s",
					value_show_text(ar, dict_get(required->low, "__sls__")),
					required->id));
		}
	}
	return str_printf(ar, "One or more requisite failed: %s", value_join(ar, names, ", ").ptr);
}

static const char *
describe_cycle(struct arena *ar, const struct step *last, const struct step *first)
{
	struct value *chain = list_new(ar);

	list_add_text(chain, first->id);
	for (const struct step *step = last; step != NULL && chain->len < 1000;
	     step = step == first ? NULL : step->needed_by)
		list_insert(chain, 0,
		    value_printf(ar, "%s (%s)", step->id, dict_text(step->entry, "where")));
	return str_printf(ar, "The requisites form a cycle: %s", value_join(ar, chain, " -> ").ptr);
}

/* Whether running the step would take one that is itself waiting for its requisites. */
static bool
needs_active_step(struct plan *plan, struct step *step)
{
	if (step->progress != STEP_WAITING || step->search_number == plan->search_count)
		return step->progress == STEP_ACTIVE;
	step->search_number = plan->search_count;
	for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
		const struct value *numbers = order_requisites(step, kind->name);

		for (size_t i = 0; i < numbers->len && kind->sense != SENSE_PREREQ; i++)
			if (needs_active_step(plan, &plan->steps[numbers->items[i]->integer]))
				return true;
	}
	return false;
}

/*
 * Returns the step that closes a cycle, or NULL. Say `drain` has a prereq on `code` and on `conf`,
 * and `conf` requires `code`. The dry run of `conf` cannot have `code` run first, since `code`
 * waits for `drain`. So `code` gets a dry run too.
 */
static const struct step *
run_requisites(struct plan *plan, const struct step *step, bool forecasting)
{
	for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
		const struct value *numbers = required_steps(step, kind, forecasting);

		for (size_t i = 0; i < numbers->len && !plan->stopped; i++) {
			struct step *required = &plan->steps[numbers->items[i]->integer];

			plan->search_count++;
			bool dry = kind->sense == SENSE_PREREQ ||
			    (forecasting && needs_active_step(plan, required));

			if ((dry ? required->forecast_progress : required->progress) == STEP_ACTIVE)
				return required;
			if (dry)
				forecast(plan, required, step);
			else
				order_run(plan, required, step);
		}
	}
	/* Only now, so that those that run in parallel have all been started. */
	for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
		const struct value *numbers = required_steps(step, kind, forecasting);

		for (size_t i = 0; i < numbers->len; i++)
			parallel_finish(plan, &plan->steps[numbers->items[i]->integer]);
	}
	return NULL;
}

/* Whether one of the step's requisites has only had a dry run, which found something to change. */
static bool
awaits_change(const struct plan *plan, const struct step *step)
{
	for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
		if (kind->sense != SENSE_PREREQ &&
		    count(plan, required_steps(step, kind, true), kind).pending > 0)
			return true;
	return false;
}

static void
forecast(struct plan *plan, struct step *step, const struct step *needed_by)
{
	if (step->forecast_progress == STEP_DONE || step->progress >= STEP_PARALLEL)
		return;
	step->forecast_progress = STEP_ACTIVE;
	if (step->progress != STEP_ACTIVE)
		step->needed_by = needed_by;
	bool broken =
	    dict_get(step->entry, "missing") != NULL || run_requisites(plan, step, true) != NULL;
	enum verdict verdict = broken ? VERDICT_FAILED : judge(plan, step, true);

	step->forecast = (struct outcome){ .result = verdict == VERDICT_FAILED ? STATE_FAILED :
										 STATE_SUCCEEDED };
	if (verdict <= VERDICT_WATCHED_CHANGE && !plan->stopped) {
		struct arena *ar = arena_new();

		step->forecast = invoke_outcome(invoke_step(plan, step, INVOKE_FORECAST, ar));
		if (verdict == VERDICT_WATCHED_CHANGE && step->forecast.result == STATE_SUCCEEDED)
			step->forecast.result = STATE_PENDING;
		/* It may have failed only for lack of what that requisite is about to make. */
		if (step->forecast.result == STATE_FAILED && awaits_change(plan, step))
			step->forecast.result = STATE_PENDING;
		arena_free(ar);
	}
	step->forecast_progress = STEP_DONE;
}

static struct value *
skip(struct arena *ar, const char *reason)
{
	struct value *report = invoke_report(ar, STATE_SUCCEEDED, reason);

	dict_set_bool(report, "ran", false);
	return report;
}

/* NULL if the step was started in parallel. */
static struct value *
settle(struct plan *plan, struct step *step, const struct step *cycle, struct arena *ar)
{
	if (dict_text(step->entry, "missing") != NULL)
		return invoke_report(ar, STATE_FAILED, dict_text(step->entry, "missing"));
	if (cycle != NULL)
		return invoke_report(ar, STATE_FAILED, describe_cycle(ar, step, cycle));

	enum verdict verdict = judge(plan, step, false);
	enum invocation invocation =
	    verdict == VERDICT_WATCHED_CHANGE ? INVOKE_WATCH : INVOKE_PLAIN;

	if (verdict == VERDICT_FAILED)
		return invoke_report(ar, STATE_FAILED, failed_requisites(plan, step, ar));
	if (verdict == VERDICT_NO_PREREQ_CHANGE)
		return invoke_report(ar, STATE_SUCCEEDED, "No changes detected");
	if (verdict == VERDICT_NO_FAILURE)
		return skip(ar, "State was not run because onfail req did not change");
	if (verdict == VERDICT_NO_CHANGE)
		return skip(ar, "State was not run because none of the onchanges reqs changed");
	if (!value_truthy(dict_get(step->low, "parallel")))
		return invoke_step(plan, step, invocation, ar);
	return parallel_start(plan, step, invocation, plan->task->err) < 0 ?
	    invoke_report(ar, STATE_FAILED, plan->task->err->text) :
	    NULL;
}

void
order_run(struct plan *plan, struct step *step, const struct step *needed_by)
{
	if (step->progress != STEP_WAITING)
		return;
	step->progress = STEP_ACTIVE;
	step->needed_by = needed_by;
	const struct step *cycle =
	    dict_get(step->entry, "missing") == NULL ? run_requisites(plan, step, false) : NULL;

	if (dict_get(step->entry, "reboots") != NULL)
		plan_finish_parallel(plan);
	if (!plan_begin(plan, step))
		return;
	struct arena *ar = arena_new();
	struct value *done_ahead = dict_get(step->note, "changes");
	struct value *report = settle(plan, step, cycle, ar);

	if (report != NULL) {
		/* A failure, even a requisite's, must not hide what a neighbour has done for it. */
		if (done_ahead != NULL && !value_truthy(dict_get(report, "changes")))
			dict_set(report, "changes", done_ahead);
		step->outcome = plan_report(plan, step, report, plan->next_run_number++);
		step->progress = STEP_DONE;
	}
	arena_free(ar);
}
