/* Runs one state: its conditions, its function, its retries and its reloads. */

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/buf.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/random.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/low.h"
#include "data/show.h"
#include "data/value.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/gate.h"
#include "thin/master.h"
#include "thin/runner/content.h"
#include "thin/runner/plan.h"
#include "thin/runner/python_state.h"
#include "thin/runner/waiting.h"
#include "thin/state.h"
#include "thin/undoable.h"

#define STOP_RECHECK_SECONDS 0.05

struct value *
invoke_report(struct arena *ar, enum state_result result, const char *comment)
{
	struct value *report = dict_new(ar);
	struct timespec now;
	struct tm local;

	clock_gettime(CLOCK_REALTIME, &now);
	localtime_r(&now.tv_sec, &local);
	dict_set(report, "result",
	    result == STATE_PENDING ? value_none() : value_bool(result == STATE_SUCCEEDED));
	dict_set_text(report, "comment", comment);
	dict_set(report, "changes", dict_new(ar));
	dict_set(report, "start_time",
	    value_printf(ar, "%02d:%02d:%02d.%06ld", local.tm_hour, local.tm_min, local.tm_sec,
		now.tv_nsec / 1000));
	dict_set(report, "duration", value_float(ar, 0));
	return report;
}

struct outcome
invoke_outcome(const struct value *report)
{
	const struct value *result = dict_get(report, "result");
	struct outcome outcome = { STATE_PENDING,
		(value_truthy(dict_get(report, "changes")) &&
		    dict_get(report, "cosmetic") == NULL) ||
		    dict_get(report, "waits") != NULL,
		dict_get(report, "ran") != NULL };

	if (value_given(result))
		outcome.result = value_truthy(result) ? STATE_SUCCEEDED : STATE_FAILED;
	return outcome;
}

/* Also lets the task ask the master what the function's signature allows. */
static const void *
bind_arguments(struct state *st, const struct signature *signature)
{
	master_permit(st->task, signature, st->low);
	return args_bind(
	    st->arena, signature, NULL, low_keywords(st->arena, signature, st->low), st->err);
}

static int
check_runnable(struct state *st, struct step *step, enum invocation invocation)
{
	if (python_state_choose(st, step) < 0)
		return -1;
	if (dict_text(step->entry, "error") != NULL)
		return err_set(st->err, "%s: %s", dict_text(step->entry, "where"),
		    dict_text(step->entry, "error"));
	if (invocation == INVOKE_LISTENER && step->def->watch == NULL &&
	    !state_is_wildcard(step->def))
		return err_set(st->err,
		    "%s cannot listen: it has nothing to do when another state changes",
		    step->function);
	return 0;
}

static void
fail(struct state *st)
{
	st->task->gate_open = false;
	container_clear(st->planned);
	if (waiting_excuses(st))
		return;
	state_ok(st, "%s", st->err->text);
	st->result = STATE_FAILED;
}

/* Returns the function's arguments, or NULL if it cannot be called. */
static const void *
prepare_function(struct state *st, struct step *step, int *umask_bits)
{
	const void *args = slots_fill(st) < 0 ? NULL : bind_arguments(st, &step->def->signature);
	const struct value *mask = dict_get(st->low, "umask");

	if (args == NULL)
		return NULL;
	step->arguments = st->has_slots ? value_copy(st->plan->task->arena, st->low) : step->low;
	container_clear(st->warnings);
	list_extend(st->warnings, list_of(st->arena, dict_get(step->entry, "warnings")));
	if (value_given(mask) && args_parse_mode(st->arena, mask, umask_bits, st->err) < 0)
		return err_null_wrap(st->err, "umask");
	return inputs_check(st, step) == 0 ? args : NULL;
}

static int
call_function(
    struct state *st, const struct state_def *def, const void *args, enum invocation invocation)
{
	if (def == &python_state)
		return python_state_run(st, invocation);
	/* An Ansible module listens by running again, as one of Ansible's handlers does. */
	if (def->watch == NULL)
		invocation = INVOKE_PLAIN;
	int rc = invocation == INVOKE_LISTENER ? 0 : def->run(st, args);

	if (rc == 0 && (st->changes->len == 0 || st->watch_too) && st->result != STATE_FAILED &&
	    (invocation == INVOKE_WATCH || invocation == INVOKE_LISTENER)) {
		if (!st->watch_too || (st->changes->len == 0 && st->result == STATE_SUCCEEDED)) {
			buf_truncate(&st->comment, 0);
			st->result = STATE_SUCCEEDED;
		}
		rc = def->watch(st, args);
	}
	if (accounts_check(st->task) == 0)
		return rc;
	/* What the state has said of the account is not known to be true. */
	if (st->changes->len == 0)
		buf_truncate(&st->comment, 0);
	return -1;
}

/* Returns false if the function could not even be called. */
static bool
run_function(struct state *st, struct step *step, enum invocation invocation)
{
	struct agent *agent = st->task->agent;
	const struct value *files = agent->files;
	int mode = ARG_NO_MODE;
	const void *args = prepare_function(st, step, &mode);

	if (args == NULL) {
		fail(st);
		return false;
	}
	mode_t before = mode != ARG_NO_MODE ? umask((mode_t)mode) : 0;

	/* Without the plan's descriptions, the function asks the master about its sources. */
	if (step->is_outdated)
		agent->files = NULL;
	if (call_function(st, step->def, args, invocation) < 0)
		fail(st);
	else if (step->def == &python_state || state_is_wildcard(step->def))
		waiting_read_comment(st);
	undoable_seal_path(st->task);
	agent->files = files;
	if (mode != ARG_NO_MODE)
		umask(before);
	return true;
}

static void
attempt(struct state *st, struct step *step, enum invocation invocation)
{
	int skipped = invocation == INVOKE_CHECK ? 1 : conditions_skip(st);

	if (skipped < 0)
		fail(st);
	if (skipped < 0 || (skipped == 0 && !run_function(st, step, invocation)))
		return;
	if (st->task->agent->reboot != NULL && st->plan->outlasts_reboots)
		return;
	/* check_cmd checks what the state has done, and in a dry run that is nothing. */
	if (!st->test && args_find(args_rows(&step->def->signature), "check_cmd") == NULL &&
	    conditions_check_result(st) < 0)
		fail(st);
}

bool
invoke_pause(const struct state *st, double seconds)
{
	const struct agent_flags *flags = st->task->agent->shared;
	int64_t deadline = clock_deadline(seconds);

	gate_forget(st->task);
	while (seconds > 0 && clock_microseconds() < deadline && !flags->stopping)
		clock_sleep(MIN_OF(seconds, STOP_RECHECK_SECONDS));
	return !flags->stopping;
}

static double
seconds_between_attempts(const struct low_settings *retry)
{
	return retry->interval + (double)random_below((uint64_t)MAX_OF(retry->splay, 0) + 1);
}

static void
attempt_with_retries(struct state *st, struct step *step, enum invocation invocation,
    const struct low_settings *retry)
{
	struct buf history = buf_new(st->arena);

	st->task->stop_grace = retry->stop_grace;
	for (int64_t number = 1;; number++) {
		attempt(st, step, invocation);
		if (st->test || number >= retry->attempts ||
		    (st->result == STATE_SUCCEEDED) == retry->until ||
		    !invoke_pause(st, seconds_between_attempts(retry)))
			break;
		buf_printf(&history, "Attempt %" PRId64 " %s: %s\n", number,
		    st->result == STATE_FAILED ? "failed" : "succeeded", buf_text(&st->comment));
		st->result = STATE_SUCCEEDED;
		st->changes = dict_new(st->arena);
		st->is_cosmetic = false;
		st->low = step->low;
		buf_truncate(&st->comment, 0);
	}
	buf_add(&history, buf_str(&st->comment));
	st->comment = history;
}

/* It calls no slot, condition or `stateful` test command, since the state was not meant to run. */
static void
inquire(struct state *st, const struct state_def *def)
{
	const void *args = bind_arguments(st, &def->signature);

	if (args != NULL && !state_is_wildcard(def) && def != &python_state &&
	    !value_truthy(dict_get(st->low, "stateful")))
		call_function(st, def, args, INVOKE_PLAIN);
}

static int
reload(struct state *st)
{
	python_state_note_outcome(st);
	st->task->may_ask_master = true;
	if (value_truthy(dict_get(st->low, "reload_grains")) && content_reload_grains(st) < 0)
		return -1;
	return value_truthy(dict_get(st->low, "reload_pillar")) ? content_reload_pillar(st) : 0;
}

struct value *
invoke_step(
    struct plan *plan, const struct step *step, enum invocation invocation, struct arena *ar)
{
	if (dict_get(step->entry, "settled") != NULL && invocation != INVOKE_LISTENER) {
		struct value *report = invoke_report(ar, STATE_SUCCEEDED, "");

		dict_extend(report, dict_get(step->entry, "settled"));
		return report;
	}
	const struct value *runas = dict_get(step->low, "runas");
	struct low_settings settings;
	struct err e;
	struct task task = { .arena = ar,
		.err = &e,
		.agent = plan->task->agent,
		.saltenv = step->saltenv,
		.managed = step->managed,
		.runas = value_truthy(runas) ? value_show_text(ar, runas) : NULL };
	struct state st = state_for_function(&task);
	struct value *start_time = dict_get(invoke_report(ar, STATE_SUCCEEDED, ""), "start_time");
	int64_t started = clock_microseconds();

	st.id = step->id;
	st.name = step->name;
	st.low = step->low;
	st.test = task.agent->options.test || invocation >= INVOKE_FORECAST;
	st.plan = plan;
	st.number = (size_t)(step - plan->steps);
	undo_scope_begin(&st, step, invocation);
	if (check_runnable(&st, &plan->steps[st.number], invocation) < 0 ||
	    low_read_settings(ar, step->low, &settings, &e) < 0)
		fail(&st);
	else if (invocation == INVOKE_INQUIRY)
		inquire(&st, step->def);
	else
		attempt_with_retries(&st, &plan->steps[st.number], invocation, &settings);
	undo_scope_end(&st, step);
	if (invocation < INVOKE_FORECAST && reload(&st) < 0)
		fail(&st);

	struct value *report = invoke_report(ar, st.result, buf_text(&st.comment));
	dict_set(report, "changes", st.changes);
	dict_set(report, "start_time", start_time);
	dict_set(
	    report, "duration", value_float(ar, (double)(clock_microseconds() - started) / 1000));
	if (step->has_unchecked_inputs && st.result != STATE_FAILED)
		dict_set_bool(report, "inputs_unchecked", true);
	if (st.is_cosmetic)
		dict_set_bool(report, "cosmetic", true);
	if (st.waits)
		dict_set_bool(report, "waits", true);
	if (st.was_left_out)
		dict_set_bool(report, "ran", false);
	if (st.warnings->len > 0)
		dict_set(report, "warnings", st.warnings);
	return report;
}
