#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/derived_secret.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/host/detach.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/plan/build.h"
#include "sls/plan/detachable.h"
#include "sls/plan/inputs.h"
#include "sls/plan/reboots.h"
#include "sls/plan/refusals.h"
#include "sls/plan/run.h"
#include "wire/result.h"

const struct value *
run_state(const struct sls_host *h, const struct value *message, struct err *e)
{
	int64_t number = dict_int(message, "state", -1);

	if (h->run == NULL || number < 0 || (uint64_t)number >= h->run->lows.len)
		return err_null(e, "the agent spoke of a state that is not in the plan");
	return h->run->lows.items[number].data;
}

static void
observe(const struct sls_host *h, const struct state_event *event)
{
	if (h->observer.tell != NULL)
		h->observer.tell(h->observer.context, event);
}

static int
record_start(struct sls_host *h, const struct value *notice, const struct value *low, struct err *e)
{
	if (++h->run->begun_count > 2 * h->run->lows.len)
		return err_set(e, "the agent began more states than there are");
	dict_put(h->run->unfinished, value_int(h->notes, dict_int(notice, "state", 0)),
	    dict_get(low, "__id__"));
	observe(h,
	    &(struct state_event){
		.begun = dict_text(low, "__id__"), .planned = h->run->lows.len });
	return 0;
}

/*
 * The agent has used the plan's description of a source after changing the host, and cannot see the
 * master's files to tell whether it still held. If it did not, the state must not count as correct.
 */
static void
fail_if_outdated(struct sls_host *h, const struct value *report, struct state_result *result)
{
	struct arena *ar = arena_new();
	const char *file =
	    inputs_changed_file(ar, h->run->inputs->items[dict_int(report, "state", 0)]);

	if (file != NULL) {
		result->result = value_bool(false);
		result->comment = value_printf(h->notes,
		    "%s\n%s changed on the master during the run", result->comment->str.ptr, file);
	}
	arena_free(ar);
}

/* The other end is thin/derivation.h. */
static int
note_made(const struct value *notice, struct err *e)
{
	struct call_inputs inputs = { .positional = dict_get(notice, "args"),
		.keywords = dict_get(notice, "kwargs") };

	if (!value_is(inputs.positional, VALUE_LIST) || !value_is(inputs.keywords, VALUE_DICT))
		return err_set(e, "the agent did not say what a value was made of");
	derived_secrets_note(0, dict_get(notice, "made"), inputs);
	return 0;
}

int
run_record(struct sls_host *h, const struct value *report, struct err *e)
{
	struct state_event written = { .output = result_decode_output(report) };

	if (written.output.text.ptr != NULL) {
		observe(h, &written);
		return 0;
	}
	if (dict_get(report, "made") != NULL)
		return note_made(report, e);
	struct arena *ar = h->notes;
	const struct value *low = run_state(h, report, e);
	struct state_result result;

	if (low == NULL)
		return -1;
	if (dict_get(report, "begun") != NULL)
		return record_start(h, report, low, e);
	if (result_from_report(ar, low, report, &result, e) < 0)
		return -1;
	if (++h->run->report_count > 2 * h->run->lows.len)
		return err_set(e, "the agent sent more results than there are states");
	if (value_truthy(dict_get(report, "inputs_unchecked")))
		fail_if_outdated(h, report, &result);
	dict_set(h->run->results, result.key, result_to_entry(ar, &result));
	h->run->failed |= result_has_failed(&result);
	h->changed |= result_has_changed(&result);
	size_t position = dict_index(h->run->unfinished, dict_get(report, "state"));

	if (position != CONTAINER_NOT_FOUND)
		container_remove_at(h->run->unfinished, position);
	observe(h, &(struct state_event){ .ended = result });
	return 0;
}

struct value *
run_failure(struct arena *ar, const char *id, size_t number, struct value *comment)
{
	return result_to_entry(ar,
	    &(struct state_result){ .id = value_text(ar, id),
		.name = value_text(ar, id),
		.result = value_bool(false),
		.comment = comment,
		.changes = dict_new(ar),
		.number = value_int(ar, (int64_t)number) });
}

struct value *
run_nothing(struct sls_call *c)
{
	struct value *results = dict_new(c->arena);

	dict_set(results, "no_|-states_|-states_|-None",
	    run_failure(c->arena, "states", 0,
		value_printf(c->arena, "No top file in %s gives '%s' any states",
		    value_repr(c->arena, c->host->files.environments), c->host->id)));
	c->retcode = 1;
	return results;
}

/* A host that is lost keeps the results that it sent, and gains one that says what happened. */
static void
record_loss(struct sls_run *run, struct arena *ar, const char *reason)
{
	struct buf ids = buf_new(ar);

	for (size_t i = 0; i < run->unfinished->len; i++) {
		buf_separate(&ids, ", ");
		value_add_repr(&ids, run->unfinished->items[i]);
	}
	struct value *comment = ids.len > 0 ?
	    value_printf(ar, "The run did not finish, and the outcome of %s is unknown: %s",
		buf_text(&ids), reason) :
	    value_printf(ar, "The run did not finish: %s", reason);

	dict_set(
	    run->results, RUN_LOSS_KEY, run_failure(ar, "session", 2 * run->lows.len, comment));
	run->failed = true;
}

/* The result of file.managed that Salt's x509_v2 adds to one of its own, or NULL. */
static const char *
file_result_of(struct arena *ar, const struct state_result *own, struct state_result *file)
{
	struct str key = str_of(own->key);

	if (!str_skip(&key, "x509_|-") || str_ends(key, "_|-pem_managed") ||
	    !value_given(own->sls) || result_has_failed(own))
		return NULL;
	*file = (struct state_result){ .id = own->id,
		.name = own->name,
		.sls = own->sls,
		.result = own->result,
		.comment = value_text(ar, "The file of the x509 state before this one"),
		.changes = dict_new(ar) };
	for (size_t i = 0; i < own->changes->len; i++)
		if (str_among(value_show_text(ar, own->changes->keys[i]), "exists user group mode"))
			dict_put(file->changes, own->changes->keys[i], own->changes->items[i]);
	if (file->changes->len == 0 && own->changes->len > 0 && !result_is_pending(own))
		dict_set_text(file->changes, "diff", "The contents were replaced");
	if (file->changes->len == 0)
		file->result = value_bool(true);
	return str_printf(ar, "file_|-%.*s_|-managed",
	    STR_ARG(str_slice(key, 0, str_find_last(key, STR("_|-")))));
}

/* Adds those results, and makes room for them in the order of the states. */
static struct value *
with_file_results(struct arena *ar, const struct value *results)
{
	struct value *all = dict_new_ordered(ar);
	int64_t added = 0;

	for (size_t i = 0; i < results->len; i++) {
		struct state_result own =
		    result_from_entry(results->keys[i]->str.ptr, results->items[i]);
		struct state_result file;
		const char *key = file_result_of(ar, &own, &file);
		int64_t number = (int64_t)i;

		value_as_int(own.number, &number);
		own.number = value_int(ar, number + added);
		dict_set(all, own.key, result_to_entry(ar, &own));
		if (key == NULL || dict_get(results, key) != NULL)
			continue;
		file.number = value_int(ar, number + ++added);
		dict_set(all, key, result_to_entry(ar, &file));
	}
	return all;
}

static struct value *
refused_lines(struct sls_host *h, const struct lows *lows, const struct value *refusals)
{
	if (sls_flag(h, "allow_unsupported"))
		return list_new(h->notes);
	struct value *lines = refusals_as_lines(h->notes, lows, refusals);

	if (lines->len > 0)
		list_add_text(lines,
		    "Nothing was changed. --allow-unsupported runs the other states, and fails "
		    "only these.");
	return lines;
}

static void
add_settled(struct value *plan, const struct value *reports)
{
	const struct value *entries = dict_get(plan, "states");

	for (size_t i = 0; reports != NULL && i < reports->len; i++)
		dict_set(entries->items[reports->keys[i]->integer], "settled", reports->items[i]);
}

/* Returns the call that runs the states, or a list of the reasons why none may run. */
static struct value *
request_for(struct sls_host *h, struct sls_run *run, const char *only)
{
	const struct value *refusals = refusals_by_state(h, &run->lows);
	struct value *reasons = h->offline.stand_in != NULL ?
	    h->offline.stand_in->refusals(h, &run->lows) :
	    list_new(h->notes);
	struct value *request = dict_new(h->notes);

	if (reasons->len > 0 || (reasons = refused_lines(h, &run->lows, refusals))->len > 0)
		return reasons;
	struct value *plan = plan_build(h, &run->lows, refusals, run->inputs);

	if ((reasons = reboots_plan(h, &run->lows, plan, only))->len > 0)
		return reasons;
	if (h->detach != NULL && (reasons = detachable_check(h, &run->lows, plan))->len > 0)
		return detach_refusal(reasons);
	dict_set_text(plan, "only", only);
	add_settled(plan, h->orchestration.settled);
	dict_set_int(plan, "parallel_max", dict_int(h->opts, "state_max_parallel", 0));
	dict_set(request, "plan", plan);
	dict_set_bool(request, "last", true);
	return request;
}

struct value *
run_states(struct sls_call *c, struct lows lows, const char *only)
{
	struct sls_host *h = c->host;
	struct sls_run run = { .lows = reboots_add_final(h, lows),
		.results = dict_new_ordered(h->notes),
		.unfinished = dict_new(h->notes),
		.inputs = list_new(h->notes) };
	struct value *request = request_for(h, &run, only);
	int interrupted = 0;

	if (request->kind == VALUE_LIST) {
		c->retcode = 1;
		return request;
	}
	if (h->review.planned != NULL &&
	    h->review.planned(h->review.context, &run, dict_get(request, "plan"), c->err) < 0)
		return NULL;
	h->run = &run;
	struct value *answer = h->detach != NULL ?
	    detach_call(c, request) :
	    sls_host_call(h, &h->agent, c->arena, request, &interrupted, c->err);

	h->run = NULL;
	if (h->detach != NULL)
		return answer;
	if (answer != NULL && !value_equal(answer, value_int(c->arena, (int64_t)run.report_count)))
		answer = err_null(c->err, "some results did not arrive");
	if (answer != NULL && interrupted)
		answer =
		    err_null(c->err, "it was interrupted, and the other states were not started");
	if (answer == NULL && run.report_count == 0 && run.begun_count == 0)
		return NULL;
	h->ran_states = true;
	if (answer == NULL)
		record_loss(&run, h->notes, c->err->text);
	c->retcode = run.failed;
	if (value_truthy(dict_get(sls_setting(h, "features"), "x509_v2")))
		return with_file_results(h->notes, run.results);
	return run.results;
}
