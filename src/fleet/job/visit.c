#include <string.h>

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
#include "fleet/job/live_output.h"
#include "fleet/job/mine.h"
#include "fleet/job/offline.h"
#include "fleet/job/orders.h"
#include "fleet/job/raw.h"
#include "fleet/job/reboot.h"
#include "fleet/job/result.h"
#include "fleet/job/revision.h"
#include "fleet/job/reviewed.h"
#include "fleet/job/target.h"
#include "fleet/job/verdict.h"
#include "fleet/job/visit.h"
#include "fleet/roster/host_settings.h"
#include "fleet/session/next_boot.h"
#include "fleet/session/session.h"
#include "fleet/session/worker.h"
#include "sls/host/host.h"
#include "sls/host/match.h"
#include "sls/plan/grain_programs.h"
#include "wire/result.h"

struct visit {
	struct arena *arena;
	struct worker *worker;
	const struct job *job;
	const struct roster_host *entry;
	struct sls_host *host;
	struct session session;
	struct live_output output;
	int matches; /* what target_match() has said so far */
	bool has_worked; /* so both sides still remember an earlier job */
	bool had_pre_flight; /* ssh_pre_flight has had its turn in this login */
	bool is_idle; /* its last job has ended, and no further one has begun */
	struct verdict verdict; /* on its latest job */
	/* Opened only for a function that a pillar template calls, or for the master's Python. */
	struct session master_session;
	struct roster_host master_entry;
};

static struct session
new_session(const struct visit *v, const struct job *job, const struct roster_host *entry)
{
	return (struct session){ .arena = v->arena,
		.worker = v->worker,
		.entry = entry,
		.options = job_options(v->arena, job, entry),
		.thins = job->thins,
		.deploy_key = entry->local ? NULL : job->deploy_key,
		.host = v->host };
}

static struct value *
call_master_agent(void *context, struct arena *ar, struct value *request, struct err *e)
{
	struct visit *v = context;

	if (v->master_session.arena == NULL) {
		struct job wiping = *v->job;
		/* A bundle cannot upload its engine, and finds it in the directory that it wipes.
		 */
		bool is_bundle = v->job->offline.stand_in != NULL;

		wiping.random_dir = !is_bundle;
		wiping.lock = LOCK_NOT_NEEDED;
		wiping.rollback = false;
		wiping.guard_timeout = 0;
		if (host_from_settings(
			v->arena, v->host->id, true, dict_new(v->arena), &v->master_entry, e) < 0)
			return NULL;
		v->master_session =
		    new_session(v, &wiping, is_bundle ? v->entry : &v->master_entry);
		v->master_session.on_master = true;
		if (session_open(&v->master_session, e) < 0)
			return err_null_wrap(e, "cannot start an agent on the master");
	}
	return session_call(&v->master_session, ar, request, e);
}

static struct value *
gather_mine(void *context, struct arena *ar, const struct sls_mine_query *query, struct err *e)
{
	const struct visit *v = context;

	return mine_gather(v->worker, v->job, v->host, ar, query, e);
}

static void
tell_progress(void *context, const struct state_event *event)
{
	struct visit *v = context;
	struct err ignored;

	if (event->output.text.ptr != NULL) {
		if (v->job->stream)
			live_output_add(&v->output, &event->output);
		return;
	}
	if (v->job->is_unwatched)
		return;
	struct arena *ar = arena_new();

	worker_tell(v->worker, MESSAGE_STATE, job_progress_encode(ar, event), &ignored);
	arena_free(ar);
}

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

static void describe_host(struct visit *);
static int close_master_session(struct visit *, struct err *);

/* state.diff needs the host a second time, with the roots of its revision. */
static struct job_result
call_with_revision(struct visit *v)
{
	if (v->job->revision_opts == NULL)
		return call_for_job(v->arena, v->worker, v->job, v->host);
	struct job job = revision_job(v->arena, v->job);
	struct visit old = {
		.arena = v->arena, .worker = v->worker, .job = &job, .entry = v->entry
	};
	struct err e;

	describe_host(&old);
	v->host->at_revision = old.host;
	int rc = job.stays_away ? offline_prepare(old.host, &job, v->entry, &e) :
				  revision_join_session(old.host, &v->session, &e);
	struct job_result result = rc == 0 ? call_for_job(v->arena, v->worker, v->job, v->host) :
					     job_error(v->arena, e.text);

	if (close_master_session(&old, &e) < 0)
		result = job_error(v->arena, e.text);
	v->host->at_revision = NULL;
	sls_host_free(old.host);
	return result;
}

/* For a value that is NULL after an error, and None if the host is not selected. */
static struct job_result
internal_result(struct visit *v, struct value *value, const struct err *e)
{
	if (value == NULL)
		return job_error(v->arena, e->text);
	return (struct job_result){
		.outcome = value_given(value) ? HOST_SUCCEEDED : HOST_NOT_SELECTED,
		.value = value_copy(v->arena, value),
		.secrecy = SECRETS_INTERNAL,
	};
}

/* `matches` is what target_match() has returned. */
static struct job_result
selection_result(struct visit *v, int matches, struct err *e)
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
		return selection_result(v, matches, &e);
	v->matches = 1;
	/* A dry run that waits for the operator must not hold up other runs meanwhile. */
	bool locks = !v->job->test || !v->job->keeps_session || v->job->review.approved != NULL;

	if ((locks && session_lock(s, &e) < 0) || run_pre_flight(v, &e) < 0 ||
	    grain_programs_run(v->host, &e) < 0)
		return job_error(v->arena, e.text);
	if (v->job->kind == JOB_SURVEY)
		return internal_result(v, mine_survey(v->host, v->job, &e), &e);
	return call_with_revision(v);
}

/* The host keeps its value, and fails all the same. */
static void
add_failure(struct visit *v, struct job_result *result, enum host_outcome outcome, const char *why)
{
	result->outcome = outcome;
	if (result->reason == NULL)
		result->reason = str_dup(v->arena, str_of(why));
}

static void
describe_host(struct visit *v)
{
	const struct job *job = v->job;

	v->host = job_describe_host(v->arena, job, v->entry);
	v->host->master_agent = (struct sls_endpoint){ call_master_agent, v };
	v->host->reboots = reboot_terms(v->arena, job, v->entry);
	v->host->observer = (struct sls_observer){ tell_progress, v };
	if (job->roster_kind != NULL && job->kind != JOB_SURVEY && job->kind != JOB_ON_MASTER)
		v->host->mine = (struct sls_mine){ gather_mine, v, job->roster_kind };
	if (job->orchestrates && job->kind == JOB_CALL)
		v->host->steps = orders_open(v->host->notes, job, &v->session, v->worker);
}

static int
close_master_session(struct visit *v, struct err *e)
{
	int rc = v->master_session.arena != NULL ? session_close(&v->master_session, e) : 0;

	v->master_session = (struct session){ 0 };
	return rc < 0 ? err_wrap(e, "the agent on the master") : 0;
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
		if (close_master_session(v, e) < 0)
			return -1;
		sls_host_free(v->host);
		describe_host(v);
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

/* Returns the last job's result, unless the parent has got that already. */
static struct job_result
do_jobs(struct visit *v)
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

static void
note_bad_end(struct visit *v, struct job_result *result, const char *why)
{
	const struct session *s = &v->session;
	enum host_outcome outcome = s->loss != NULL ? HOST_LOST : HOST_FAILED;

	if (s->loss == NULL)
		log_error("%s", why);
	else if (!v->host->ran_states)
		*result = job_failure(v->arena, HOST_LOST, why);
	add_failure(v, result, session_was_busy(s) ? HOST_BUSY : outcome, why);
}

static struct job_result
log_in_and_work(struct visit *v, int matches)
{
	struct session *s = &v->session;
	struct err e;

	*s = new_session(v, v->job, v->entry);
	if (s->options.guard_timeout > 0 && (v->entry->local || host_is_image(v->entry)))
		return job_error(v->arena, "--guard tries a new login, and this host has none");
	int rc = v->job->await_boot > 0 ?
	    next_boot_log_in(s, v->job->last_boot, v->job->await_boot, &e) :
	    session_open(s, &e);

	if (rc < 0)
		return job_failure(v->arena,
		    v->worker->gave_up      ? HOST_SKIPPED :
			session_was_busy(s) ? HOST_BUSY :
					      HOST_UNREACHABLE,
		    e.text);
	v->worker->own = s->link;
	v->matches = matches;
	struct job_result result = do_jobs(v);

	if (session_close(s, &e) < 0)
		note_bad_end(v, &result, e.text);
	verdict_report(s, v->verdict, &result);
	result.was_idle = v->is_idle && s->loss != NULL && v->worker->stop == STOP_NONE;
	return result;
}

static struct job_result
work_offline(struct visit *v)
{
	const struct job *job = v->job;
	struct err e;

	if (offline_prepare(v->host, job, v->entry, &e) < 0)
		return job_error(v->arena, e.text);
	int matches = offline_match(v->host, job, v->entry, &e);

	if (matches != 1 || job->kind == JOB_SELECT)
		return selection_result(v, matches, &e);
	offline_allow_listing(v->host, job->function);
	return call_with_revision(v);
}

static struct job_result
work(struct visit *v)
{
	const struct job *job = v->job;
	struct err e;

	if (job->kind == JOB_ON_MASTER)
		return internal_result(v, job->task.run(v->host, job, v->entry, &e), &e);
	if (job->stays_away)
		return offline_judge(v->arena, v->host, job->function, work_offline(v));
	/* Its pillar may settle the matter, without a grain that only the host knows. */
	int matches = v->entry->undecided ? target_match(v->host, &job->target, &e) : 1;

	if (matches <= 0 || (matches == 1 && job->kind == JOB_SELECT))
		return selection_result(v, matches, &e);
	return log_in_and_work(v, matches);
}

struct job_result
visit_host(
    struct arena *ar, struct worker *w, const struct job *job, const struct roster_host *entry)
{
	struct visit v = {
		.arena = ar, .worker = w, .job = job, .entry = entry, .output = { .worker = w }
	};
	struct err e;

	if (job->kind == JOB_RAW)
		return raw_run(ar, w, job, entry);
	describe_host(&v);
	struct job_result result = work(&v);

	if (close_master_session(&v, &e) < 0 && result.outcome == HOST_SUCCEEDED) {
		log_error("%s", e.text);
		add_failure(&v, &result, HOST_FAILED, e.text);
	}
	live_output_free(&v.output);
	sls_host_free(v.host);
	return result;
}
