/* Makes a step's result of what its hosts have answered, in the shape and the words of Salt's. */

#include "base/buf.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/orchestrate/step.h"
#include "wire/step_result.h"

/* An answer's hosts. Each list holds IDs. */
struct sorted {
	struct value *returns; /* by ID: what `changes` shows */
	struct value *reasons; /* lines that say why hosts failed, where `returns` does not */
	struct value *failed; /* those that count against allow_fail */
	struct value *excused;
	struct value *skipped;
	struct value *changed;
	struct value *unchanged;
	struct value *earlier; /* of those two, the ones that were not run again */
};

static struct value *
new_report(struct arena *ar, struct value *result, const char *comment)
{
	struct value *report = dict_new(ar);

	dict_set(report, "result", result);
	dict_set_text(report, "comment", comment);
	dict_set(report, "changes", dict_new(ar));
	return report;
}

static bool
says(const struct value *host, const char *what)
{
	return value_truthy(dict_get(host, what));
}

/* A host that gave no result has only the reason to show. */
static struct value *
returned_by(const struct value *host)
{
	struct value *shown = dict_get(host, says(host, "returned") ? "return" : "reason");

	return shown != NULL ? shown : value_bool(false);
}

static bool
may_be_absent(const struct step *step, const struct value *host)
{
	return says(host, "unreachable") && says(step->order, "excuses_unreachable");
}

static struct value *
list_for(const struct sorted *s, const struct step *step, const struct value *id,
    const struct value *host)
{
	if (!says(host, "started"))
		return s->skipped;
	if (says(host, "succeeded"))
		return says(host, "changed") || step->kind != STEP_STATE ? s->changed :
									   s->unchanged;
	if (list_has_text(dict_get(step->order, "fail_minions"), id->str.ptr) ||
	    may_be_absent(step, host))
		return s->excused;
	return s->failed;
}

static struct sorted
sort_hosts(struct arena *ar, const struct step *step, const struct value *answer)
{
	struct sorted s = { dict_new_ordered(ar), list_new(ar), list_new(ar), list_new(ar),
		list_new(ar), list_new(ar), list_new(ar), list_new(ar) };

	for (size_t i = 0; i < answer->len; i++) {
		struct value *list = list_for(&s, step, answer->keys[i], answer->items[i]);
		const char *reason = dict_text(answer->items[i], "reason");

		list_add(list, answer->keys[i]);
		if (says(answer->items[i], "earlier"))
			list_add(s.earlier, answer->keys[i]);
		if (list != s.skipped && list != s.unchanged &&
		    !may_be_absent(step, answer->items[i]))
			dict_put(s.returns, answer->keys[i], returned_by(answer->items[i]));
		if (reason != NULL && !value_is_text(returned_by(answer->items[i]), reason))
			list_add(s.reasons,
			    value_printf(ar, "%s: %s", answer->keys[i]->str.ptr, reason));
	}
	return s;
}

/* A sentence that ends in hosts, unless there are none. */
static void
add_hosts(struct buf *comment, const char *start, const struct value *ids, const char *end)
{
	if (ids->len == 0)
		return;
	buf_separate(comment, " ");
	buf_printf(comment, "%s %s%s", start, value_join(comment->arena, ids, ", ").ptr, end);
}

static void
describe_states(struct buf *comment, const struct sorted *s, bool failed)
{
	if (failed) {
		add_hosts(comment, "Run failed on minions:", s->failed, "");
		return;
	}
	buf_add_text(comment, "States ran successfully.");
	add_hosts(comment, "Updating", dict_keys(comment->arena, s->returns), ".");
	add_hosts(comment, "No changes made to", s->unchanged, ".");
}

static void
describe_function(struct buf *comment, const char *name, const struct sorted *s, bool failed)
{
	struct arena *ar = comment->arena;

	if (failed)
		add_hosts(comment, str_printf(ar, "Running function %s failed on minions:", name),
		    s->failed, "");
	else
		buf_add_text(comment, "Function ran successfully.");
	add_hosts(
	    comment, str_printf(ar, "Function %s ran on", name), dict_keys(ar, s->returns), ".");
	if (s->reasons->len > 0)
		buf_printf(comment, "\n%s", value_join(ar, s->reasons, "\n").ptr);
}

static void
describe_wait(struct buf *comment, const struct sorted *s, bool failed)
{
	if (!failed)
		buf_add_text(comment, "All events seen.");
	for (size_t i = 0; i < s->failed->len; i++) {
		buf_separate(comment, "\n");
		buf_printf(comment, "%s: %s", s->failed->items[i]->str.ptr,
		    value_show_text(comment->arena, dict_find(s->returns, s->failed->items[i])));
	}
}

static void
add_line_of_hosts(struct buf *comment, const char *start, const struct value *ids)
{
	if (ids->len == 0)
		return;
	buf_separate(comment, "\n");
	buf_printf(comment, "%s %s", start, value_join(comment->arena, ids, ", ").ptr);
}

static const char *
describe(struct arena *ar, const struct step *step, const struct sorted *s, bool failed)
{
	struct buf comment = buf_new(ar);
	struct value *allowed = container_clone(ar, s->excused);

	if (step->kind == STEP_STATE)
		describe_states(&comment, s, failed);
	else if (step->kind == STEP_FUNCTION)
		describe_function(&comment, step->call.function, s, failed);
	else
		describe_wait(&comment, s, failed);
	if (!failed)
		list_extend(allowed, s->failed);
	add_line_of_hosts(&comment, "Failed, which the step allows:", allowed);
	add_line_of_hosts(&comment, "Done in an earlier run:", s->earlier);
	add_line_of_hosts(&comment, "Not started:", s->skipped);
	return buf_text(&comment);
}

struct value *
step_report(struct arena *ar, const struct step *step, const struct value *answer)
{
	if (answer->len == 0 && !step_may_be_empty(step))
		return new_report(ar, value_bool(false),
		    str_printf(ar, "No minions returned: no host matches %s",
			value_repr(ar, dict_get(step->order, "tgt"))));
	struct sorted s = sort_hosts(ar, step, answer);
	bool failed =
	    s.skipped->len > 0 || (int64_t)s.failed->len > dict_int(step->order, "allow_fail", 0);
	bool is_pending = !failed && step->test && s.returns->len > 0;
	struct value *report = new_report(
	    ar, is_pending ? value_none() : value_bool(!failed), describe(ar, step, &s, failed));
	struct value *changes = dict_get(report, "changes");

	if (step->kind == STEP_STATE && s.returns->len > 0)
		dict_set_text(changes, "out", "highstate");
	if (step->kind != STEP_WAIT && s.returns->len > 0)
		dict_set(changes, "ret", s.returns);
	if (step->kind == STEP_WAIT && s.changed->len > 0)
		dict_set(changes, "minions_seen", s.changed);
	return report;
}

struct value *
step_report_runner(struct arena *ar, const struct step *step, struct value *returned, bool failed)
{
	const char *verdict = step->test ? "would be executed" : "executed";
	struct value *report =
	    new_report(ar, step->test && !failed ? value_none() : value_bool(!failed),
		str_printf(ar, "Runner function '%s' %s.", step->call.function,
		    failed ? "failed" : verdict));

	if (returned != NULL)
		dict_set(dict_get(report, "changes"), "return", returned);
	return report;
}

struct value *
step_report_left_out(struct arena *ar, const struct step *step)
{
	if (!step->test || step->kind == STEP_STATE || says(step->order, "nested"))
		return NULL;
	if (step->kind == STEP_RUNNER)
		return step_report_runner(ar, step, NULL, false);
	const char *hosts = value_join(ar, list_of(ar, dict_get(step->order, "tgt")), ", ").ptr;

	return new_report(ar, value_none(),
	    step->kind == STEP_WAIT ?
		str_printf(ar, "Orchestration would wait for a new boot of %s", hosts) :
		str_printf(
		    ar, "Function %s would be executed on target %s", step->call.function, hosts));
}

static const char *
outcome_of(const struct value *host)
{
	if (!says(host, "started"))
		return "skipped";
	if (says(host, "earlier"))
		return STEP_OUTCOME_EARLIER;
	if (says(host, "succeeded"))
		return says(host, "changed") ? "changed" : "succeeded";
	return says(host, "unreachable") ? "unreachable" : "failed";
}

struct value *
step_outcomes(struct arena *ar, const struct value *answer)
{
	struct value *outcomes = dict_new_ordered(ar);

	for (size_t i = 0; i < answer->len; i++)
		dict_set_text(outcomes, answer->keys[i]->str.ptr, outcome_of(answer->items[i]));
	return outcomes;
}
