#include "base/arena.h"
#include "base/log.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/job/result.h"
#include "fleet/orchestrate/previews.h"
#include "fleet/orchestrate/step.h"
#include "fleet/review/review.h"
#include "sls/functions/state.h"

/* One ID may stand for several states, as with `names`. */
static const char *
key_of(const struct step *step)
{
	struct arena *ar = step->arena;
	struct value *parts = list_new(ar);

	list_add_text(parts, step->label.name);
	list_add_text(parts, step->job.function);
	list_add(parts, step->job.positional);
	list_extend(parts, list_of(ar, step->job.target.expression));
	return value_repr(ar, parts);
}

void
previews_prepare(struct previews *p, struct step *step, const struct review_terms *own)
{
	if (own->key.len == 0)
		return;
	step->label.is_aside |= step->in_dry_run;
	p->has_acted |= !step->in_dry_run;
	if (!sls_function_runs_states(step->job.function) || (step->job.test && !step->in_dry_run))
		return;
	step->preview = own->approved == NULL ? dict_ensure(p->by_step, key_of(step), VALUE_DICT) :
						dict_get(p->by_step, key_of(step));
	if (step->preview == NULL)
		return;
	step->job.review = (struct review_terms){ .key = own->key, .time = own->time };
	if (own->approved != NULL)
		step->job.review.approved = dict_ensure(step->preview, "evidence", VALUE_DICT);
	step->job.review.follows_changes = p->has_acted;
}

static const struct value *
shown_result(const struct turn *turn)
{
	const struct step *step = turn->step;

	return step->in_dry_run && step->job.review.approved != NULL && !turn->is_undecided ?
	    dict_get(dict_get(step->preview, "results"), turn->id) :
	    NULL;
}

bool
previews_recall_failure(const struct turn *turn, struct job_result *result)
{
	if (shown_result(turn) == NULL ||
	    dict_get(turn->step->job.review.approved, turn->id) != NULL)
		return false;
	*result = job_result_decode(shown_result(turn));
	return true;
}

static void
keep(struct previews *p, const struct turn *turn, struct job_result result)
{
	struct value *preview = turn->step->preview;

	result = job_result_copy(p->arena, result);
	if (result.evidence != NULL)
		dict_set(dict_ensure(preview, "evidence", VALUE_DICT), turn->id, result.evidence);
	dict_set(dict_ensure(preview, "results", VALUE_DICT), turn->id,
	    job_result_encode(p->arena, result));
}

struct job_result
previews_take(struct previews *p, const struct turn *turn, struct job_result result)
{
	const struct step *step = turn->step;

	if (step->preview == NULL || !step->in_dry_run || turn->is_undecided)
		return result;
	if (step->job.review.approved == NULL) {
		keep(p, turn, result);
		return result;
	}
	/* The host has found its evidence unchanged, and the orchestration must find so too. */
	if (result.reason == NULL && shown_result(turn) != NULL)
		return job_result_decode(shown_result(turn));
	if (dict_get(step->job.review.approved, turn->id) != NULL)
		log_error("%s, in the step %s: %s", turn->id, step->label.name, result.reason);
	return result;
}
