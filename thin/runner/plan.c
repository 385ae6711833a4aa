/* Reads a plan, runs its states and then its listeners, and reports each result. */

#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/secret.h"
#include "base/str.h"
#include "data/container.h"
#include "data/low.h"
#include "data/show.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/master.h"
#include "thin/python.h"
#include "thin/runner/plan.h"
#include "thin/runner/python_state.h"
#include "thin/runner/reboot.h"
#include "thin/runner/run_log.h"
#include "thin/runner/running.h"
#include "thin/runner/waiting.h"
#include "thin/state.h"
#include "wire/channel.h"

/* Many states may require the same whole SLS, so they share one list of its numbers. */
struct expansions {
	struct value *numbers; /* of all steps */
	struct value *by_spans;
};

/* `spans` has the first and last of each run of numbers. NULL if one is not a step's. */
static struct value *
expand_spans(struct arena *ar, struct value *spans, struct expansions known)
{
	struct value *required = dict_find(known.by_spans, spans);

	if (required != NULL)
		return required;
	required = list_new(ar);
	for (size_t i = 0; i < spans->len; i++)
		if (spans->items[i]->kind != VALUE_INT ||
		    (uint64_t)spans->items[i]->integer >= known.numbers->len)
			return NULL;
	for (size_t i = 0; i + 1 < spans->len; i += 2)
		for (int64_t n = spans->items[i]->integer; n <= spans->items[i + 1]->integer; n++)
			list_add(required, known.numbers->items[n]);
	dict_put(known.by_spans, spans, required);
	return required;
}

static int
read_step(struct arena *ar, const struct value *entry, struct expansions known, struct step *step,
    struct err *e)
{
	struct value *low = dict_get(entry, "low");
	struct value *requisites = dict_get(entry, "requisites");

	if (dict_text(low, "state") == NULL || dict_text(low, "fun") == NULL ||
	    dict_text(low, "__id__") == NULL || dict_get(low, "name") == NULL ||
	    dict_get(low, "__env__") == NULL || dict_text(entry, "where") == NULL)
		return err_set(e, "a state of the plan is incomplete");
	for (size_t i = 0; requisites != NULL && i < requisites->len; i++) {
		struct value *required = expand_spans(ar, requisites->items[i], known);

		if (required == NULL)
			return err_set(e, "a requisite points outside the plan");
		container_replace(requisites, i, required);
	}

	step->entry = entry;
	step->low = low;
	step->function = low_function(ar, low);
	step->id = dict_text(low, "__id__");
	step->name = value_show_text(ar, dict_get(low, "name"));
	step->saltenv = low_env(ar, low);
	step->managed = container_new(ar, VALUE_SET);
	step->def = dict_get(entry, "python") != NULL ? &python_state : state_find(step->function);
	if (step->def == NULL && dict_text(entry, "error") == NULL)
		return err_set(
		    e, "the plan has the state %s, which the agent lacks", step->function);
	return 0;
}

bool
plan_begin(struct plan *plan, const struct step *step)
{
	struct agent *agent = plan->task->agent;

	if (plan->is_suspended)
		return false;
	if (step->must_report && step->progress == STEP_ACTIVE)
		return true;
	plan->interrupted |= !plan->stopped && agent->shared->stopping;
	plan->stopped |= plan->interrupted;
	if (plan->stopped || (step->is_announced && step->progress == STEP_ACTIVE))
		return !plan->stopped;
	struct arena *ar = arena_new();
	struct value *notice = dict_new(ar);

	dict_set_int(notice, "state", step - plan->steps);
	dict_set_bool(notice, "begun", true);
	plan->stopped = master_tell(agent, MESSAGE_STATE, notice, plan->task->err) < 0;
	arena_free(ar);
	return !plan->stopped;
}

/* Only the outcome leaves the host. The keys of the changes may be as secret as their values. */
static void
hide(struct arena *ar, struct value *report)
{
	struct value *changes = dict_new(ar);

	if (value_truthy(dict_get(report, "changes")))
		dict_set_text(changes, "hidden", SECRET_MASK);
	dict_set(report, "changes", changes);
	dict_set_text(report, "comment", "The result is hidden, since no_log is set");
}

bool
plan_fails_hard(const struct plan *plan, const struct step *step)
{
	const struct value *failhard = dict_get(step->low, "failhard");

	return failhard != NULL ? value_truthy(failhard) : plan->failhard;
}

struct outcome
plan_report(struct plan *plan, const struct step *step, struct value *report, int64_t run_number)
{
	struct agent *agent = plan->task->agent;

	if (low_hides_result(step->low))
		hide(plan->task->arena, report);
	dict_set_int(report, "state", step - plan->steps);
	dict_set_int(report, "number", run_number);
	bool is_held_back = reboot_suspend(plan, report);
	struct outcome outcome = invoke_outcome(report);

	if (is_held_back)
		return outcome;
	plan->has_failed |= outcome.result == STATE_FAILED;
	if (value_truthy(dict_get(python_description(agent), "reads_running")))
		running_add(plan->task->arena, plan->results, step->low, report);
	plan->report_count++;
	if (outcome.result == STATE_PENDING)
		waiting_note(plan, step);
	if (master_tell(agent, MESSAGE_STATE, report, plan->task->err) < 0 &&
	    !agent->channel.broken) {
		/* Too large to send. That the state has run must not be lost. */
		dict_set_text(report, "comment", "The result is too large to report");
		dict_set(report, "changes", dict_new(plan->task->arena));
		master_tell(agent, MESSAGE_STATE, report, plan->task->err);
	}
	if (outcome.result == STATE_FAILED && !agent->options.test && plan_fails_hard(plan, step)) {
		plan->has_failed_hard = true;
		plan->stopped = true;
	}
	plan->stopped |= agent->channel.broken;
	return outcome;
}

void
plan_finish_parallel(struct plan *plan)
{
	for (size_t i = 0; plan->parallel_count > 0 && i < plan->len; i++)
		parallel_finish(plan, &plan->steps[i]);
}

static bool
has_heard_a_change(const struct plan *plan, const struct step *step)
{
	const struct value *numbers = order_requisites(step, "listen");

	for (size_t i = 0; i < numbers->len; i++)
		if (plan->steps[numbers->items[i]->integer].outcome.changed)
			return true;
	return false;
}

/* With `missing`, the listener only fails for that reason. */
static void
run_listener(struct plan *plan, struct step *step, const char *missing)
{
	if (step->has_listened || !plan_begin(plan, step))
		return;
	struct arena *ar = arena_new();
	struct value *report = missing != NULL ? invoke_report(ar, STATE_FAILED, missing) :
						 invoke_step(plan, step, INVOKE_LISTENER, ar);

	step->has_listened = true;
	dict_set_bool(report, "listener", true);
	plan_report(plan, step, report, plan->next_run_number++);
	arena_free(ar);
}

/* In the order of the states that say `listen` or `listen_in`. */
static void
run_listeners(struct plan *plan)
{
	for (struct step *step = plan->steps; step < plan->steps + plan->len; step++) {
		const struct value *told = order_requisites(step, "listen_in");

		if (has_heard_a_change(plan, step))
			run_listener(plan, step, dict_text(step->entry, "missing_listen"));
		for (size_t i = 0; step->outcome.changed && i < told->len; i++)
			run_listener(plan, &plan->steps[told->items[i]->integer], NULL);
	}
	for (struct step *step = plan->steps; step < plan->steps + plan->len; step++)
		if (dict_text(step->entry, "missing_listen") != NULL)
			run_listener(plan, step, dict_text(step->entry, "missing_listen"));
}

/* Until its turn the step counts as done, so that no requisite can run it early. */
static void
run_final(struct plan *plan)
{
	if (plan->final == NULL || plan->final->has_listened)
		return;
	plan->final->has_listened = true;
	plan->final->progress = STEP_WAITING;
	order_run(plan, plan->final, NULL);
}

static void
run_steps(struct plan *plan)
{
	for (size_t i = 0; i < plan->len && !plan->stopped && !plan->is_listening; i++)
		if (plan->only == NULL || strcmp(plan->only, plan->steps[i].id) == 0)
			order_run(plan, &plan->steps[i], NULL);
	for (size_t i = 0; i < plan->len; i++)
		if (plan->steps[i].must_report)
			order_run(plan, &plan->steps[i], NULL);
	plan_finish_parallel(plan);
	if (plan->is_suspended)
		return;
	/* Also after failhard: what has changed by then must still take effect. */
	if (!plan->is_listening)
		plan->stopped = plan->task->agent->channel.broken;
	plan->is_listening = true;
	if (plan->only == NULL)
		run_listeners(plan);
	run_final(plan);
}

static int
read_plan(struct task *t, const struct value *description, struct plan *plan)
{
	const struct value *entries = list_of(t->arena, dict_get(description, "states"));
	struct expansions known = { list_new(t->arena), dict_new(t->arena) };

	*plan = (struct plan){ .task = t,
		.steps = arena_array(t->arena, entries->len, sizeof(struct step)),
		.len = entries->len,
		.results = dict_new(t->arena),
		.pending.paths = dict_new(t->arena),
		.inputs = dict_get(description, "inputs"),
		.only = dict_text(description, "only"),
		.aggregate = dict_get(description, "aggregate"),
		.parallel_max = (size_t)dict_int(description, "parallel_max", 0),
		.outlasts_reboots = value_truthy(dict_get(description, "outlasts_reboots")),
		.failhard = value_truthy(dict_get(description, "failhard")) };
	for (size_t i = 0; i < plan->len; i++)
		list_add(known.numbers, value_int(t->arena, (int64_t)i));
	for (size_t i = 0; i < plan->len; i++)
		if (read_step(t->arena, entries->items[i], known, &plan->steps[i], t->err) < 0)
			return -1;
	if (value_truthy(dict_get(description, "has_final")) && plan->len > 0) {
		plan->final = &plan->steps[plan->len - 1];
		plan->final->progress = STEP_DONE;
	}
	return 0;
}

struct value *
plan_run(struct task *t, const struct value *description)
{
	struct plan plan;

	if (t->agent->shared->rollback_is_due && !t->agent->options.test)
		return err_null(t->err,
		    "an earlier run must be rolled back first; any command that does not begin "
		    "with a dry run does that, such as test.ping");
	if (read_plan(t, description, &plan) < 0)
		return NULL;
	t->agent->files = dict_get(description, "files");
	bool is_logged = run_log_write(t);
	const struct value *checkpoint = dict_get(description, "checkpoint");
	int rc = checkpoint != NULL ? reboot_resume(&plan, checkpoint, is_logged) : 0;

	if (rc == 0)
		run_steps(&plan);
	t->agent->files = NULL;
	t->agent->reboot = plan.interrupted ? NULL : plan.reboot;
	t->retcode = plan.interrupted;
	return rc == 0 ? value_int(t->arena, plan.report_count) : NULL;
}
