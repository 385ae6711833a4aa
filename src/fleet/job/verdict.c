#include <inttypes.h>
#include <string.h>

#include "base/err.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/job/result.h"
#include "fleet/job/verdict.h"
#include "fleet/session/anew.h"
#include "fleet/session/session.h"
#include "fleet/session/worker.h"
#include "fleet/ssh/login.h"
#include "sls/plan/run.h"
#include "wire/options.h"
#include "wire/result.h"

/* The rest of the host's time is for the verdict to get there. */
#define LOGIN_SHARE 0.9
#define REFUSALS_MAX 2

/* The janitor's command line has the session's random marker, which the new login is not told. */
static int
check_same_host(void *session, struct str command_line, struct err *e)
{
	const struct session *s = session;

	if (str_find(command_line, str_of(s->link->marker)) == STR_NOT_FOUND)
		return err_set(e, "the login led to another machine than the one that was changed");
	return 0;
}

static void
log_in_anew(struct session *s, struct verdict *verdict)
{
	struct worker *w = s->worker;
	struct anew anew = { .host = s->entry,
		.script = look_line,
		.argument = str_printf(
		    s->arena, "/proc/%" PRId64 "/cmdline", dict_int(s->hello, "janitor", 0)),
		.check = check_same_host,
		.context = s,
		.seconds = LOGIN_SHARE * s->options.guard_timeout,
		.refusals_max = REFUSALS_MAX };
	struct err e;

	/* It is of no use once the host has given up, but a gentle stop lets it finish. */
	w->own = s->link;
	w->committed = true;
	verdict->commits = anew_log_in(s->arena, w, &anew, &e) == 0;
	w->own = NULL;
	w->committed = false;
	if (w->stop > STOP_GENTLY)
		verdict->reason = "The run was stopped before the new login";
	else if (!verdict->commits && !w->gave_up)
		verdict->reason = str_printf(s->arena, "A new login failed: %s", e.text);
	w->gave_up = w->stop > STOP_GENTLY;
}

static void
decide(struct session *s, bool has_failed, struct verdict *verdict)
{
	if (s->options.rollback && has_failed) {
		verdict->reason = "A state failed";
		verdict->is_for_failure = true;
	} else if (s->options.guard_timeout > 0) {
		log_in_anew(s, verdict);
	} else {
		verdict->commits = true;
	}
}

/* A further job may follow in this session, and must not be able to undo this one. */
static void
commit_and_stay(struct session *s, struct verdict *verdict)
{
	struct worker *w = s->worker;
	struct err reported_with_loss;

	w->own = s->link;
	w->committed = true;
	verdict->is_due = session_commit_so_far(s, &reported_with_loss) < 0;
	w->committed = false;
}

struct verdict
verdict_give(struct session *s, const struct job_result *result)
{
	const struct options *o = &s->options;
	struct verdict verdict = { .is_due =
				       options_keep_undo(o) && !o->test && s->host->ran_states };

	if (!verdict.is_due)
		return verdict;
	if (s->loss != NULL || dict_get(result->value, RUN_LOSS_KEY) != NULL)
		verdict.reason = "The run did not finish";
	else
		decide(s, result->outcome != HOST_SUCCEEDED, &verdict);
	if (verdict.commits && s->stays_open)
		commit_and_stay(s, &verdict);
	else if (verdict.commits)
		session_commit(s);
	return verdict;
}

int
verdict_commit_early(struct session *s, bool has_failed, struct err *e)
{
	struct verdict verdict = { .reason = "The session was lost" };

	if (!options_keep_undo(&s->options))
		return 0;
	decide(s, has_failed, &verdict);
	s->worker->own = s->link;
	if (!verdict.commits)
		return err_set(e, "the changes are not to be kept. %s", verdict.reason);
	session_commit(s);
	return 0;
}

/* Returns whether any of the state's changes stay. */
static bool
mark_state(struct arena *ar, struct value *results, size_t index, const struct value *fates)
{
	struct state_result state =
	    result_from_entry(results->keys[index]->str.ptr, results->items[index]);
	int64_t fate = dict_int(fates, state.key, 0);

	if (fate == 0)
		return result_has_changed(&state);
	state.rolled_back = value_bool(fate == ROLLBACK_UNDONE);
	state.comment = value_printf(ar, "%s\n%s", state.comment->str.ptr,
	    fate == ROLLBACK_UNDONE   ? "Rolled back." :
		fate == ROLLBACK_LEFT ? "Not rolled back." :
					"Rolled back only in part.");
	container_replace(results, index, result_to_entry(ar, &state));
	return fate != ROLLBACK_UNDONE;
}

static void
add_entry(struct arena *ar, struct value *results, const char *comment)
{
	int64_t last = -1;

	for (size_t i = 0; i < results->len; i++) {
		int64_t number = 0;

		value_as_int(result_from_entry("", results->items[i]).number, &number);
		last = MAX_OF(last, MIN_OF(number, INT32_MAX));
	}
	dict_set(results, "thinctl_|-rollback_|-rollback_|-finished",
	    run_failure(ar, "rollback", (size_t)(last + 1), value_text(ar, comment)));
}

static const char *
reason_for(const struct session *s, struct verdict verdict)
{
	if (verdict.reason != NULL)
		return verdict.reason;
	if (value_truthy(dict_get(s->end, "timed_out")))
		return str_printf(s->arena, "The host was not told of a new login within %g s",
		    s->options.guard_timeout);
	return "The session was lost before the run was confirmed";
}

void
verdict_report(const struct session *s, struct verdict verdict, struct job_result *result)
{
	struct arena *ar = s->arena;
	const struct value *summary = dict_get(s->end, "rollback");
	const struct value *fates = dict_get(summary, "states");
	const char *reason = reason_for(s, verdict);
	const char *fate = "The host rolls back by itself, and has not confirmed that it is done.";

	if (!verdict.is_due || (verdict.commits && value_truthy(dict_get(s->end, "committed"))) ||
	    (verdict.is_for_failure && fates != NULL && fates->len == 0))
		return;
	if (dict_text(summary, "text") != NULL)
		fate = str_printf(ar, "The host has rolled back.\n%s", dict_text(summary, "text"));
	else if (verdict.commits)
		fate = "The host was told to keep the changes. Whether it has, or has rolled them "
		       "back, is unknown.";
	if (result->outcome == HOST_SUCCEEDED)
		result->outcome = HOST_FAILED;
	if (result->reason == NULL && !verdict.is_for_failure)
		result->reason = reason;
	if (!value_is(result->value, VALUE_DICT)) {
		log_error("%s\n%s", reason, fate);
		return;
	}
	bool has_changed = fates == NULL && result->changed;

	for (size_t i = 0; fates != NULL && i < result->value->len; i++)
		has_changed |= mark_state(ar, result->value, i, fates);
	result->changed = has_changed;
	add_entry(ar, result->value, str_printf(ar, "%s\n%s", reason, fate));
}
