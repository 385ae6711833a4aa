#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/random.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/job/result.h"
#include "fleet/orchestrate/step.h"
#include "fleet/pool/waves.h"

static bool
says(const struct step *step, const char *term)
{
	return value_truthy(dict_get(step->terms, term));
}

static struct value *
set_of_ids(struct arena *ar, struct value *ids)
{
	const struct value *listed = list_of(ar, ids);
	struct value *set = container_new(ar, VALUE_SET);

	for (size_t i = 0; i < listed->len; i++)
		set_add(set, value_str(ar, value_show(ar, listed->items[i])));
	return set;
}

static void
make_jobs(struct step *step, const struct job *own, const struct value *body)
{
	struct job *job = &step->job;

	*job = job_decode_next(own, body);
	job->is_step = true;
	job->review = (struct review_terms){ 0 };
	step->selection = *job;
	step->selection.kind = JOB_SELECT;
	step->selection.await_boot = 0;
}

/* Those whose host has succeeded in the run that is being retried are left out. */
static void
make_turns(struct step *step, const struct value *hosts)
{
	const struct value *done = dict_get(step->terms, "done");
	struct turn **last = &step->queue;

	step->turns = arena_array(step->arena, hosts->len, sizeof(*step->turns));
	for (size_t i = 0; i < hosts->len; i++) {
		if (dict_find(done, hosts->keys[i]) != NULL)
			continue;
		struct turn *turn = &step->turns[step->turn_count++];

		*turn = (struct turn){ .step = step,
			.id = hosts->keys[i]->str.ptr,
			.is_undecided = !value_given(hosts->items[i]) };
		if (!turn->is_undecided)
			continue;
		*last = turn;
		last = &turn->next;
		step->unfinished++;
	}
}

struct step *
step_new(const struct job *own, const char *master_id, struct value *question, struct err *e)
{
	struct arena *ar = arena_new();
	struct step *step = ARENA_NEW(ar, struct step);
	const struct value *order = value_copy(ar, question);
	struct value *terms = dict_get(order, "terms");
	struct value *hosts = dict_get(order, "hosts");
	const struct value *batch = dict_get(terms, "batch");

	dict_set(terms, "done", set_of_ids(ar, dict_get(terms, "done")));
	dict_set(terms, "fail_minions", set_of_ids(ar, dict_get(terms, "fail_minions")));
	*step = (struct step){ .arena = ar,
		.terms = terms,
		.in_dry_run = value_truthy(dict_get(order, "in_dry_run")) };
	step->label = (struct step_label){ .name = dict_text(terms, "name"),
		.is_hidden = says(step, "hidden"),
		.is_aside = says(step, "probe") };
	if (value_given(batch) && waves_parse(ar, value_show(ar, batch), &step->waves, e) < 0) {
		arena_free(ar);
		return err_null_wrap(e, "batch");
	}
	make_jobs(step, own, dict_get(order, "job"));
	if (step->job.orchestrates)
		dict_set_bool(hosts, master_id, true);
	make_turns(step, hosts);
	return step;
}

/* Picks at random, and keeps the order. An approved dry run or a retried run has picked already. */
static void
keep_subset(struct step *step, size_t wanted)
{
	const struct value *picked = step->job.review.approved != NULL ?
	    dict_ensure(step->preview, "results", VALUE_DICT) :
	    dict_get(step->terms, "earlier_hosts");
	size_t count = step->chosen_count;

	step->chosen_count = 0;
	for (size_t i = 0; i < count && step->chosen_count < wanted; i++)
		if (picked != NULL ? dict_get(picked, step->chosen[i]->id) != NULL :
				     random_below(count - i) < wanted - step->chosen_count)
			step->chosen[step->chosen_count++] = step->chosen[i];
}

static void
choose(struct step *step)
{
	int64_t subset = dict_int(step->terms, "subset", 0);
	size_t done = dict_get(step->terms, "done")->len;

	step->chosen = arena_array(step->arena, step->turn_count, sizeof(struct turn *));
	for (struct turn *turn = step->turns; turn < step->turns + step->turn_count; turn++)
		if (turn->result.value == NULL)
			step->chosen[step->chosen_count++] = turn;
	if (subset > 0)
		keep_subset(step, (size_t)subset - MIN_OF((size_t)subset, done));
}

bool
step_begin_wave(struct step *step)
{
	if (step->chosen == NULL)
		choose(step);
	if (step->released == step->chosen_count)
		return false;
	/* An operator who is to approve a step must see all of its hosts. */
	bool is_preview = step->preview != NULL && step->in_dry_run;
	size_t size =
	    waves_size(&step->waves, step->waves_begun, step->released, step->chosen_count);

	if (step->waves_begun++ > 0 && step->halt == NULL && !is_preview &&
	    (int64_t)step->failures > dict_int(step->terms, "allow_fail", 0))
		step->halt = "an earlier wave had a failure";
	for (size_t i = step->released + size; i-- > step->released;) {
		step->chosen[i]->next = step->queue;
		step->queue = step->chosen[i];
	}
	step->released += size;
	step->unfinished = size;
	return true;
}

static bool
counts_as_failure(const struct turn *turn)
{
	enum host_outcome outcome = turn->result.outcome;

	if (outcome == HOST_SUCCEEDED || outcome >= HOST_SKIPPED ||
	    (outcome == HOST_UNREACHABLE && says(turn->step, "excuses_unreachable")))
		return false;
	return dict_get(dict_get(turn->step->terms, "fail_minions"), turn->id) == NULL;
}

bool
step_finish_turn(struct turn *turn, struct job_result result)
{
	struct step *step = turn->step;
	bool was_undecided = turn->is_undecided;

	step->unfinished--;
	turn->is_undecided = false;
	if (was_undecided && result.outcome == HOST_SUCCEEDED)
		return false;
	if (result.outcome == HOST_SUCCEEDED && says(step, "false_fails") &&
	    value_is(result.value, VALUE_BOOL) && !result.value->boolean)
		result.outcome = HOST_FAILED;
	result.evidence = NULL;
	turn->result = job_result_copy(step->arena, result);
	step->failures += counts_as_failure(turn);
	return result.outcome != HOST_NOT_SELECTED;
}

struct value *
step_answer(struct arena *ar, const struct step *step)
{
	struct value *answer = dict_new(ar);
	struct value *hosts = dict_ensure(answer, "hosts", VALUE_DICT);
	struct value *secrets = dict_ensure(answer, "secrets", VALUE_SET);

	for (const struct turn *turn = step->turns; turn < step->turns + step->turn_count; turn++) {
		struct job_result result = turn->result;

		if (result.value == NULL || result.outcome == HOST_NOT_SELECTED)
			continue;
		struct value *host = dict_ensure(hosts, turn->id, VALUE_DICT);

		dict_set_bool(host, "succeeded", result.outcome == HOST_SUCCEEDED);
		dict_set_bool(host, "returned", result.outcome < HOST_BUSY);
		dict_set_bool(host, "unreachable", result.outcome == HOST_UNREACHABLE);
		dict_set_bool(host, "started", result.outcome != HOST_SKIPPED);
		dict_set_bool(host, "changed", result.changed);
		dict_set(host, "return",
		    job_is_bare_failure(result) ? value_text(ar, result.reason) : result.value);
		if (result.reason != NULL)
			dict_set_text(host, "reason", result.reason);
		for (size_t i = 0; result.given_secrets != NULL && i < result.given_secrets->len;
		     i++)
			set_add(secrets, result.given_secrets->items[i]);
	}
	return answer;
}
