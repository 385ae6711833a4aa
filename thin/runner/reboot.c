#include <stdio.h>
#include <string.h>

#include "base/err.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/runner/plan.h"
#include "thin/runner/reboot.h"
#include "thin/runner/run_log.h"
#include "thin/state.h"
#include "wire/report.h"

/* What states leave in the agent's memory for later ones. All else there can be read again. */
#define LASTING_MEMORY "accumulators", "accumulator_consumers"

int
reboot_check_message(const struct task *t, const char *message)
{
	size_t size = sizeof(t->agent->shared->reboot_message);

	if (message != NULL && (strlen(message) >= size || *message == '-'))
		return err_set(t->err,
		    "the message must have less than %zu bytes, and not start with '-'", size);
	return 0;
}

void
reboot_request(struct task *t, const char *message, double timeout)
{
	struct agent *agent = t->agent;

	snprintf(agent->shared->reboot_message, sizeof(agent->shared->reboot_message), "%s",
	    message != NULL ? message : "");
	agent->reboot = dict_new(agent->arena);
	dict_set(agent->reboot, "timeout", value_float(agent->arena, timeout));
}

bool
reboot_can_wait(const struct task *t)
{
	return (t->from_command_line || t->managed != NULL) && !t->agent->is_fork;
}

static struct value *
save_outcome(struct arena *ar, enum step_progress progress, struct outcome outcome)
{
	if (progress != STEP_DONE)
		return value_none();
	return value_int(ar, (int64_t)outcome.result << 2 | outcome.changed << 1 | outcome.skipped);
}

static enum step_progress
load_outcome(int64_t saved, struct outcome *outcome)
{
	if (saved < 0)
		return STEP_WAITING;
	*outcome = (struct outcome){ (enum state_result)(saved >> 2), saved & 2, saved & 1 };
	return STEP_DONE;
}

/* A step that waits for its requisites has done nothing yet, so it can start over. */
static struct value *
save_step(struct arena *ar, const struct step *step)
{
	struct value *saved = dict_new(ar);

	dict_set(saved, "outcome", save_outcome(ar, step->progress, step->outcome));
	dict_set(saved, "forecast", save_outcome(ar, step->forecast_progress, step->forecast));
	dict_set_bool(saved, "listened", step->has_listened);
	dict_set(saved, "managed", step->managed);
	dict_set_bool(saved, "announced", step->is_announced);
	dict_set_bool(saved, "must_report", step->must_report);
	/* A note that only saves a look at the host may not hold after the reboot. */
	if (step->note != NULL && step->must_report)
		dict_set(saved, "note", step->note);
	if (step->arguments != NULL)
		dict_set(saved, "arguments",
		    step->arguments != step->low ? (struct value *)step->arguments : value_none());
	return saved;
}

static void
load_step(struct step *step, const struct value *saved)
{
	const struct value *arguments = dict_get(saved, "arguments");

	step->progress = load_outcome(dict_int(saved, "outcome", -1), &step->outcome);
	step->forecast_progress = load_outcome(dict_int(saved, "forecast", -1), &step->forecast);
	step->has_listened = value_truthy(dict_get(saved, "listened"));
	step->managed = dict_get(saved, "managed");
	step->is_announced = value_truthy(dict_get(saved, "announced"));
	step->must_report = value_truthy(dict_get(saved, "must_report"));
	step->note = dict_get(saved, "note");
	step->arguments = value_is(arguments, VALUE_NONE) ? step->low : arguments;
}

static struct value *
make_checkpoint(const struct plan *plan, struct value *report)
{
	struct arena *ar = plan->task->arena;
	struct value *checkpoint = dict_new(ar);
	struct value *steps = dict_ensure(checkpoint, "steps", VALUE_LIST);
	struct value *memory = dict_ensure(checkpoint, "memory", VALUE_DICT);

	for (size_t i = 0; i < plan->len; i++)
		list_add(steps, save_step(ar, &plan->steps[i]));
	for (const char *const *key = WORDS(LASTING_MEMORY); *key != NULL; key++)
		if (dict_get(plan->task->agent->memory, *key) != NULL)
			dict_set(memory, *key, dict_get(plan->task->agent->memory, *key));
	dict_set(checkpoint, "report", value_copy(ar, report));
	dict_set(checkpoint, "results", plan->results);
	dict_set_int(checkpoint, "next_number", plan->next_run_number);
	dict_set_int(checkpoint, "reports", plan->report_count);
	dict_set_bool(checkpoint, "failed", plan->has_failed);
	dict_set_bool(checkpoint, "listening", plan->is_listening);
	return checkpoint;
}

bool
reboot_suspend(struct plan *plan, struct value *report)
{
	struct agent *agent = plan->task->agent;
	struct value *request = agent->reboot;

	agent->reboot = NULL;
	if (request == NULL)
		return false;
	plan_finish_parallel(plan);
	bool has_failed = invoke_outcome(report).result == STATE_FAILED;

	if (has_failed || plan->stopped || plan->has_failed_hard) {
		report_not_rebooted(plan->task->arena, report,
		    has_failed ? "the state has failed" : "the run has stopped");
		return false;
	}
	plan->reboot = request;
	if (!plan->outlasts_reboots) {
		report_amend(
		    plan->task->arena, report, true, "The host reboots once the run has ended");
		return false;
	}
	dict_set(request, "checkpoint", make_checkpoint(plan, report));
	plan->is_suspended = true;
	plan->stopped = true;
	return true;
}

static void
tell_of_other_runs(struct task *t, struct value *report, bool is_logged)
{
	const struct value *others = is_logged ? run_log_others(t) : NULL;

	if (others == NULL)
		report_amend(t->arena, report, true,
		    "The host has no readable log that would show another run since the boot");
	for (size_t i = 0; others != NULL && i < others->len; i++)
		list_add(dict_ensure(report, "warnings", VALUE_LIST),
		    value_printf(t->arena, "Another run came in between, after the boot: %s",
			others->keys[i]->str.ptr));
}

int
reboot_resume(struct plan *plan, const struct value *checkpoint, bool is_logged)
{
	struct task *t = plan->task;
	const struct value *steps = list_of(t->arena, dict_get(checkpoint, "steps"));
	struct value *report = dict_get(checkpoint, "report");
	size_t number = (size_t)dict_int(report, "state", -1);

	if (steps->len != plan->len || number >= plan->len)
		return err_set(t->err, "the checkpoint is not this plan's");
	struct step *step = &plan->steps[number];

	for (size_t i = 0; i < plan->len; i++)
		load_step(&plan->steps[i], steps->items[i]);
	dict_extend(t->agent->memory, value_copy(t->agent->arena, dict_get(checkpoint, "memory")));
	dict_extend(plan->results, dict_get(checkpoint, "results"));
	plan->next_run_number = dict_int(checkpoint, "next_number", 0);
	plan->report_count = dict_int(checkpoint, "reports", 0);
	plan->has_failed = value_truthy(dict_get(checkpoint, "failed"));
	plan->is_listening = value_truthy(dict_get(checkpoint, "listening"));
	t->agent->prepared_outdated = true;
	t->agent->has_changed_host = true;
	if (value_truthy(dict_get(report, "result"))) {
		const struct value *checked = invoke_step(plan, step, INVOKE_CHECK, t->arena);

		if (!value_truthy(dict_get(checked, "result")))
			report_amend(t->arena, report, false, dict_text(checked, "comment"));
		tell_of_other_runs(t, report, is_logged);
	}
	struct outcome outcome = plan_report(plan, step, report, dict_int(report, "number", 0));

	if (dict_get(report, "listener") == NULL) {
		step->outcome = outcome;
		step->progress = STEP_DONE;
	}
	return 0;
}
