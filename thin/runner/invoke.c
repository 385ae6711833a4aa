#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/buf.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/random.h"
#include "base/spell.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/runner/content.h"
#include "thin/runner/plan.h"
#include "thin/state.h"

/* Arguments that Salt hands to `unless` and `onlyif` on any state, so they are no slips. */
#define CONDITION_ARGUMENTS "cwd root env prepend_path timeout success_retcodes shell"
#define REQUISITE_ARGUMENTS \
	"require require_in watch watch_in onchanges onchanges_in onfail onfail_in prereq listen " \
	"listen_in names order"

#define STOP_RECHECK_SECONDS 0.05

struct retry {
	int64_t attempts;
	double interval;
	int64_t splay;
	bool until;
	struct value *others;
};

static const struct arg_spec retry_spec[] = {
	ARG(struct retry, attempts, ARG_INT, "in all", .fallback = "2"),
	ARG(struct retry, interval, ARG_NUMBER, "seconds between them", .fallback = "30"),
	ARG(struct retry, splay, ARG_INT, "up to this many seconds more", .fallback = "0"),
	ARG(struct retry, until, ARG_BOOL, "the result to wait for", .fallback = "True"),
	ARG(struct retry, others, ARG_KEYWORDS, "Salt lets these pass"),
	{ 0 },
};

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
	struct outcome outcome = { STATE_PENDING, value_truthy(dict_get(report, "changes")),
		dict_get(report, "ran") != NULL };

	if (value_given(result))
		outcome.result = value_truthy(result) ? STATE_SUCCEEDED : STATE_FAILED;
	return outcome;
}

/* Salt lets many functions take any argument, so a misspelt one has no effect and no error. */
static void
warn_of_slip(struct state *st, const struct arg_spec *rows, const char *name)
{
	struct spelling spelling = spell_start(name);

	if (str_among(name, CONDITION_ARGUMENTS))
		return;
	if (strcmp(name, "test") == 0) {
		state_warn(
		    st, "'test' has no effect on a single state; give it on the command line");
		return;
	}
	args_consider_names(rows, &spelling);
	spell_consider_words(st->arena, &spelling, RUNNER_ARGUMENTS " " REQUISITE_ARGUMENTS);
	if (spelling.best != NULL)
		state_warn(st, "'%s' is not an argument of this state; did you mean '%s'?", name,
		    spelling.best);
}

static const void *
bind_arguments(struct state *st, const struct state_def *def)
{
	const struct arg_spec *rows = args_rows(&def->signature);
	struct value *keywords = dict_new(st->arena);

	container_clear(st->warnings);
	for (size_t i = 0; i < st->low->len; i++) {
		const char *name = value_show_text(st->arena, st->low->keys[i]);

		if (args_find(rows, name) == NULL) {
			if (str_among(name, RUNNER_ARGUMENTS " name"))
				continue;
			if (!state_is_wildcard(def))
				warn_of_slip(st, rows, name);
		}
		dict_put(keywords, st->low->keys[i], st->low->items[i]);
	}
	const void *args = args_bind(st->arena, &def->signature, NULL, keywords, st->err);
	if (args == NULL)
		container_clear(st->warnings);
	return args;
}

static int
check_known(struct state *st, const struct step *step, enum invocation invocation)
{
	struct spelling spelling = spell_start(step->function);

	if (step->refusal != NULL)
		return err_set(st->err, "%s: %s", dict_text(step->entry, "where"), step->refusal);
	if (dict_text(step->entry, "unknown") != NULL)
		return err_set(st->err, "%s: %s", dict_text(step->entry, "where"),
		    dict_text(step->entry, "unknown"));
	if (step->def != NULL && invocation == INVOKE_LISTENER && step->def->watch == NULL &&
	    !state_is_wildcard(step->def))
		return err_set(st->err,
		    "%s cannot listen: it has nothing to do when another state changes",
		    step->function);
	if (step->def != NULL)
		return 0;
	if (str_ends(str_of(step->function), ".__call__"))
		return err_set(st->err, "%s: '%s' names no function",
		    dict_text(step->entry, "where"), dict_text(step->low, "state"));
	state_find(step->function, &spelling);
	err_format(st->err, "%s: there is no state function '%s'", dict_text(step->entry, "where"),
	    step->function);
	spell_suggest(&spelling, st->err);
	return -1;
}

static void
fail(struct state *st)
{
	state_ok(st, "%s", st->err->text);
	st->result = STATE_FAILED;
	st->task->gate_open = false;
	container_clear(st->planned);
}

static int
run_function(struct state *st, const struct state_def *def, enum invocation invocation)
{
	const void *args = slots_fill(st) < 0 ? NULL : bind_arguments(st, def);
	const struct value *mask = dict_get(st->low, "umask");
	int mode = ARG_NO_MODE;

	if (args == NULL)
		return -1;
	struct step *step = &st->plan->steps[st->number];

	step->arguments = st->has_slots ? value_copy(st->plan->task->arena, st->low) : step->low;
	if (value_given(mask) && args_parse_mode(st->arena, mask, &mode, st->err) < 0)
		return err_wrap(st->err, "umask");
	/* A foreign module listens by running again, as one of Ansible's handlers does. */
	if (state_is_wildcard(def))
		invocation = INVOKE_PLAIN;
	mode_t before = mode != ARG_NO_MODE ? umask((mode_t)mode) : 0;
	int rc = invocation == INVOKE_LISTENER ? 0 : def->run(st, args);

	if (rc == 0 && (st->changes->len == 0 || st->watch_too) && st->result != STATE_FAILED &&
	    (invocation == INVOKE_WATCH || invocation == INVOKE_LISTENER)) {
		if (!st->watch_too || (st->changes->len == 0 && st->result == STATE_SUCCEEDED)) {
			buf_truncate(&st->comment, 0);
			st->result = STATE_SUCCEEDED;
		}
		rc = def->watch(st, args);
	}
	if (mode != ARG_NO_MODE)
		umask(before);
	return rc;
}

static void
attempt(struct state *st, const struct step *step, enum invocation invocation)
{
	int skipped = conditions_skip(st);

	if (skipped < 0 || (skipped == 0 && run_function(st, step->def, invocation) < 0))
		fail(st);
	/* It checks what the state has done, and in a dry run that is nothing. */
	if (skipped >= 0 && !st->test && value_given(dict_get(st->low, "check_cmd")) &&
	    args_find(args_rows(&step->def->signature), "check_cmd") == NULL &&
	    conditions_check_result(st) < 0)
		fail(st);
}

/* Returns false if the master has said to stop. */
static bool
pause_between_attempts(const struct state *st, const struct retry *retry)
{
	const struct agent_flags *flags = st->task->agent->shared;
	double seconds =
	    retry->interval + (double)random_below((uint64_t)MAX_OF(retry->splay, 0) + 1);
	int64_t deadline = clock_deadline(seconds);

	while (seconds > 0 && clock_microseconds() < deadline && !flags->stopping)
		clock_sleep(MIN_OF(seconds, STOP_RECHECK_SECONDS));
	return !flags->stopping;
}

static void
attempt_with_retries(struct state *st, const struct step *step, enum invocation invocation)
{
	static const struct signature signature = SIGNATURE("retry", "", retry_spec, struct retry);
	const struct value *settings = dict_get(st->low, "retry");
	struct retry once = { .attempts = 1 };
	const struct retry *retry = &once;
	struct buf history = buf_new(st->arena);

	if (value_truthy(settings) || value_is(settings, VALUE_DICT))
		retry = args_bind(st->arena, &signature, NULL,
		    settings->kind == VALUE_DICT ? settings : NULL, st->err);
	if (retry == NULL) {
		fail(st);
		return;
	}
	for (int64_t number = 1;; number++) {
		attempt(st, step, invocation);
		if (st->test || number >= retry->attempts ||
		    (st->result == STATE_SUCCEEDED) == retry->until ||
		    !pause_between_attempts(st, retry))
			break;
		buf_printf(&history, "Attempt %" PRId64 " %s: %s\n", number,
		    st->result == STATE_FAILED ? "failed" : "succeeded", buf_text(&st->comment));
		st->result = STATE_SUCCEEDED;
		st->changes = dict_new(st->arena);
		st->low = step->low;
		buf_truncate(&st->comment, 0);
	}
	buf_add(&history, buf_str(&st->comment));
	st->comment = history;
}

static int
read_stop_grace(struct state *st)
{
	const struct value *given = dict_get(st->low, "stop_grace");
	double *seconds = ARENA_NEW(st->arena, double);

	if (!value_given(given))
		return 0;
	if (!value_is_number(given) || given->kind == VALUE_BOOL || !(value_as_float(given) >= 0))
		return err_set(st->err, "stop_grace must be a number of seconds, not %s",
		    value_repr(st->arena, given));
	*seconds = value_as_float(given);
	st->task->stop_grace = seconds;
	return 0;
}

int
invoke_check(struct state *st, const struct step *step)
{
	if (check_known(st, step, INVOKE_PLAIN) < 0 || read_stop_grace(st) < 0)
		return -1;
	/* A slot's value is known only at its state's turn. */
	if (strstr(value_repr(st->arena, step->low), "__slot__") != NULL)
		return 0;
	return bind_arguments(st, step->def) != NULL ? 0 : -1;
}

/* It calls no slot, condition or `stateful` test command, since the state was not meant to run. */
static void
inquire(struct state *st, const struct state_def *def)
{
	const void *args = bind_arguments(st, def);

	if (args != NULL && !state_is_wildcard(def) && !value_truthy(dict_get(st->low, "stateful")))
		def->run(st, args);
}

static int
reload(struct state *st)
{
	if (value_truthy(dict_get(st->low, "reload_grains")) && content_reload_grains(st) < 0)
		return -1;
	return value_truthy(dict_get(st->low, "reload_pillar")) ? content_reload_pillar(st) : 0;
}

struct value *
invoke_step(
    struct plan *plan, const struct step *step, enum invocation invocation, struct arena *ar)
{
	const struct value *runas = dict_get(step->low, "runas");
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
	if (check_known(&st, step, invocation) < 0 || read_stop_grace(&st) < 0)
		fail(&st);
	else if (invocation == INVOKE_INQUIRY)
		inquire(&st, step->def);
	else
		attempt_with_retries(&st, step, invocation);
	if (invocation < INVOKE_FORECAST && reload(&st) < 0)
		fail(&st);

	struct value *report = invoke_report(ar, st.result, buf_text(&st.comment));
	dict_set(report, "changes", st.changes);
	dict_set(report, "start_time", start_time);
	dict_set(
	    report, "duration", value_float(ar, (double)(clock_microseconds() - started) / 1000));
	if (st.warnings->len > 0)
		dict_set(report, "warnings", st.warnings);
	return report;
}
