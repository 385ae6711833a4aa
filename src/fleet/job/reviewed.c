#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/job/result.h"
#include "fleet/job/reviewed.h"
#include "fleet/review/review.h"
#include "fleet/session/session.h"
#include "fleet/session/worker.h"
#include "sls/host/host.h"

static bool
has_whole_results(const struct session *s)
{
	return s->host->ran_states && s->loss == NULL && s->worker->stop == STOP_NONE;
}

static struct job_result
make_evidence(struct arena *ar, const struct job *job, struct pass pass, struct review *review)
{
	struct err e;

	if (pass.begin(pass.context, job, &e) < 0)
		return job_error(ar, e.text);
	review_watch(review, pass.session->host);
	struct job_result result = pass.work(pass.context);

	if (!has_whole_results(pass.session))
		return result;
	result.evidence = review_conclude(review, result.value, &e);
	return result.evidence != NULL ? result : job_error(ar, e.text);
}

/* Returns whether the dry run is the approved one. Otherwise `result` says why not. */
static bool
check_again(struct arena *ar, const struct job *job, struct pass pass, struct review *review,
    struct job_result *result)
{
	struct job *dry = ARENA_NEW(ar, struct job);
	struct session *s = pass.session;
	struct err e;

	*dry = *job;
	dry->test = true;
	dry->keeps_session = true;
	if (pass.begin(pass.context, dry, &e) < 0) {
		*result = job_error(ar, e.text);
		return false;
	}
	if (!job->test)
		s->host->observer = (struct sls_observer){ 0 };
	review_watch(review, s->host);
	*result = pass.work(pass.context);
	if (!s->host->ran_states)
		return false;
	if (s->worker->stop != STOP_NONE)
		*result = job_failure(
		    ar, HOST_SKIPPED, str_printf(ar, "not started: %s", s->worker->stop_reason));
	else if (s->loss != NULL)
		*result = job_failure(ar, HOST_LOST, s->loss);
	else if (review_check(review, result->value, &e) < 0)
		*result = job_error(ar, e.text);
	else
		return true;
	return false;
}

static struct job_result
run_as_approved(struct arena *ar, const struct job *job, struct pass pass, struct review *review)
{
	struct job_result result;
	struct err e;

	if (!check_again(ar, job, pass, review, &result) || job->test)
		return result;
	if (pass.begin(pass.context, job, &e) < 0)
		return job_error(ar, e.text);
	review_enforce(review, pass.session->host);
	return pass.work(pass.context);
}

struct job_result
reviewed_run(struct arena *ar, const struct job *job, struct pass pass)
{
	struct review *review = review_new(ar, &job->review, pass.session->entry->id);

	if (job->review.approved == NULL)
		return make_evidence(ar, job, pass, review);
	struct job_result result = run_as_approved(ar, job, pass, review);

	return review_refusal(review) != NULL ? job_error(ar, review_refusal(review)) : result;
}

void
reviewed_encode_next(struct arena *ar, const struct job *job, const char *id, struct value *body)
{
	struct value *evidence = dict_get(job->review.approved, id);

	dict_set(body, "key", value_bytes(ar, job->review.key));
	dict_set_int(body, "time", job->review.time);
	dict_set_bool(body, "follows_changes", job->review.follows_changes);
	if (job->review.approved != NULL)
		dict_set(body, "approved", dict_new(ar));
	if (evidence != NULL)
		dict_set(dict_get(body, "approved"), id, evidence);
}

void
reviewed_decode_next(struct job *job, const struct value *body)
{
	job->review = (struct review_terms){ .key = dict_get(body, "key")->str,
		.time = dict_int(body, "time", 0),
		.approved = dict_get(body, "approved"),
		.follows_changes = value_truthy(dict_get(body, "follows_changes")) };
}
