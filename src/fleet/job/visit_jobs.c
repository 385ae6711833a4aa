#include "fleet/job/visit_jobs.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/secret.h"
#include "base/str.h"
#include "data/container.h"
#include "data/mask.h"
#include "data/value.h"
#include "fleet/job/call.h"
#include "fleet/job/job.h"
#include "fleet/job/known_grains.h"
#include "fleet/job/mine.h"
#include "fleet/job/offline.h"
#include "fleet/job/reboot.h"
#include "fleet/job/result.h"
#include "fleet/job/reviewed.h"
#include "fleet/job/revision.h"
#include "fleet/job/target.h"
#include "fleet/job/verdict.h"
#include "fleet/job/visit_context.h"
#include "fleet/session/session.h"
#include "fleet/session/worker.h"
#include "sls/host/host.h"
#include "sls/host/match.h"
#include "sls/plan/grain_programs.h"

static int
run_pre_flight(struct visit *v, struct err *e)
{
	struct session *s = &v->session;
	const struct roster_host *host = v->entry;
	struct value *request = dict_new(s->arena);
	struct value *order = dict_ensure(request, "pre_flight", VALUE_DICT);
	struct str script;

	if (host->ssh_pre_flight == NULL || v->had_pre_flight ||
	    !(v->job->force_pre_flight || value_truthy(dict_get(s->hello, "uploaded"))))
		return 0;
	if (v->job->test) {
		if (v->job->review.approved == NULL)
			log_warning("a dry run leaves ssh_pre_flight out");
		return 0;
	}
	v->had_pre_flight = true;
	if (fs_read(s->arena, host->ssh_pre_flight, &script, e) < 0)
		return err_wrap(e, "ssh_pre_flight");
	dict_set(order, "script", value_bytes(s->arena, script));
	dict_set(order, "args", host->ssh_pre_flight_args);
	struct value *hello = sls_host_call(v->host, &v->host->agent, s->arena, request, NULL, e);

	return hello != NULL ? sls_host_set_grains(v->host, hello, e) :
			       err_wrap(e, "ssh_pre_flight");
}

/* state.diff needs the host a second time, with the roots of its revision. */
struct job_result
visit_call(struct visit *v)
{
	if (v->job->revision_opts == NULL)
		return call_for_job(v->arena, v->worker, v->job, v->host);
	struct job job = revision_job(v->arena, v->job);
	struct visit old = {
		.arena = v->arena, .worker = v->worker, .job = &job, .entry = v->entry
	};
	struct err e;

	visit_describe_host(&old);
	v->host->at_revision = old.host;
	int rc = job.stays_away ? offline_prepare(old.host, &job, v->entry, &e) :
				  revision_join_session(old.host, &v->session, &e);
	struct job_result result = rc == 0 ? call_for_job(v->arena, v->worker, v->job, v->host) :
					     job_error(v->arena, e.text);

	if (visit_close_master_session(&old, &e) < 0)
		result = job_error(v->arena, e.text);
	v->host->at_revision = NULL;
	sls_host_free(old.host);
	return result;
}

struct job_result
visit_internal_result(struct visit *v, struct value *value, const struct err *e)
{
	if (value == NULL)
		return job_error(v->arena, e->text);
	return (struct job_result){
		.outcome = value_given(value) ? HOST_SUCCEEDED : HOST_NOT_SELECTED,
		.value = value_copy(v->arena, value),
		.secrecy = SECRETS_INTERNAL,
	};
}

struct job_result
visit_selection_result(struct visit *v, int matches, struct err *e)
{
	if (matches < 0) {
		err_prepend(e, "cannot tell whether the target selects it");
		return job_error(v->arena, e->text);
	}
	return (struct job_result){ .value = value_bool(matches),
		.outcome = matches ? HOST_SUCCEEDED : HOST_NOT_SELECTED };
}

static struct job_result
work_in_session(void *context)
{
	struct visit *v = context;
	int matches = v->matches;
	struct session *s = &v->session;
	struct err e;

	if (sls_host_set_grains(v->host, s->hello, &e) < 0 ||
	    (matches == MATCH_UNKNOWN && grain_programs_run(v->host, &e) < 0))
		return job_error(v->arena, e.text);
	if (matches == MATCH_UNKNOWN)
		matches = target_match(v->host, &v->job->target, &e);
	if (matches != 1 || v->job->kind == JOB_SELECT)
		return visit_selection_result(v, matches, &e);
	v->matches = 1;
	/* A dry run that waits for the operator must not hold up other runs meanwhile. */
	bool locks = !v->job->test || !v->job->keeps_session || v->job->review.approved != NULL;

	if ((locks && session_lock(s, &e) < 0) || run_pre_flight(v, &e) < 0 ||
	    grain_programs_run(v->host, &e) < 0)
		return job_error(v->arena, e.text);
	if (v->job->kind == JOB_SURVEY)
		return visit_internal_result(v, mine_survey(v->host, v->job, &e), &e);
	return visit_call(v);
}

/* Both sides start as they would after a login of the job's own. */
static int
begin_job(void *context, const struct job *job, struct err *e)
{
	struct visit *v = context;
	struct session *s = &v->session;
	bool is_fresh = !v->has_worked && job->test == s->options.test;

	v->job = job;
	v->has_worked = true;
	s->stays_open = job->keeps_session;
	s->lock = job->lock;
	if (!is_fresh) {
		if (visit_close_master_session(v, e) < 0)
			return -1;
		sls_host_free(v->host);
		visit_describe_host(v);
	}
	s->host = v->host;
	v->host->agent = (struct sls_endpoint){ reboot_call, s };
	if (!is_fresh && session_renew(s, job->test, e) < 0)
		return -1;
	v->is_idle = false;
	return 0;
}

/* An orchestration gets a function's value as it is, and must mask it by itself. */
static struct value *
secrets_to_pass_on(struct visit *v, const struct job *job, struct job_result result)
{
	return job_given_secrets(v->arena,
	    job->is_step && result.secrecy == SECRETS_SHOWN ?
		tuple_pair(v->arena, job->keywords, result.value) :
		job->keywords);
}

static struct job_result
do_job(struct visit *v, const struct job *job)
{
	struct pass pass = { &v->session, begin_job, work_in_session, v };
	const struct value *first_hello = v->session.hello;
	struct job_result result;
	struct err e;

	mask_add_secrets(v->arena, secret_all(), list_of(v->arena, job->secrets), SECRET_MIN);
	if (job->kind == JOB_CALL && job->review.key.len > 0)
		result = reviewed_run(v->arena, job, pass);
	else if (begin_job(v, job, &e) < 0)
		return job_error(v->arena, e.text);
	else
		result = work_in_session(v);
	/* A gentle stop that has let the job finish must not cost its result now. */
	v->worker->committed = true;
	known_grains_keep(v->host, job, v->entry);
	v->worker->committed = false;
	result.boot = dict_text(v->session.is_over ? v->session.hello : first_hello, "boot");
	result.given_secrets = secrets_to_pass_on(v, job, result);
	v->verdict = verdict_give(&v->session, &result);
	return result;
}

/* A host rolls back only as its session ends. */
static bool
can_wait(const struct visit *v, const struct job *job, enum host_outcome outcome)
{
	const struct session *s = &v->session;

	return job->keeps_session && (job->is_step || outcome != HOST_NOT_SELECTED) &&
	    !v->verdict.is_due && s->loss == NULL && !s->is_over && v->worker->stop == STOP_NONE;
}

struct job_result
visit_do_jobs(struct visit *v)
{
	struct job *job = ARENA_NEW(v->arena, struct job);

	*job = *v->job;
	struct job_result result = do_job(v, job);
	struct err e;

	while (can_wait(v, job, result.outcome)) {
		struct value *question = worker_question(v->arena, QUESTION_NEXT_JOB);

		v->is_idle = true;
		dict_set(question, "result", job_result_encode(v->arena, result));
		const struct value *next = worker_ask(v->worker, v->arena, question, &e);

		if (next == NULL)
			return job_error(v->arena, e.text);
		if (!value_given(next))
			return (struct job_result){ .value = value_none() };
		*job = job_decode_next(job, next);
		reviewed_decode_next(job, next);
		v->matches = job->kind == JOB_SELECT ? MATCH_UNKNOWN : 1;
		result = do_job(v, job);
	}
	return result;
}
