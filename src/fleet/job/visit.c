#include "fleet/job/visit.h"
#include "base/err.h"
#include "base/log.h"
#include "base/str.h"
#include "fleet/job/job.h"
#include "fleet/job/live_output.h"
#include "fleet/job/offline.h"
#include "fleet/job/raw.h"
#include "fleet/job/result.h"
#include "fleet/job/target.h"
#include "fleet/job/verdict.h"
#include "fleet/job/visit_context.h"
#include "fleet/job/visit_jobs.h"
#include "fleet/roster/host_settings.h"
#include "fleet/session/next_boot.h"
#include "fleet/session/session.h"
#include "fleet/session/worker.h"
#include "sls/host/host.h"

/* The host keeps its value, and fails all the same. */
static void
add_failure(struct visit *v, struct job_result *result, enum host_outcome outcome, const char *why)
{
	result->outcome = outcome;
	if (result->reason == NULL)
		result->reason = str_dup(v->arena, str_of(why));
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

	*s = visit_new_session(v, v->job, v->entry);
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
	struct job_result result = visit_do_jobs(v);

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
		return visit_selection_result(v, matches, &e);
	offline_allow_listing(v->host, job->function);
	return visit_call(v);
}

static struct job_result
work(struct visit *v)
{
	const struct job *job = v->job;
	struct err e;

	if (job->kind == JOB_ON_MASTER)
		return visit_internal_result(v, job->task.run(v->host, job, v->entry, &e), &e);
	if (job->stays_away)
		return offline_judge(v->arena, v->host, job->function, work_offline(v));
	/* Its pillar may settle the matter, without a grain that only the host knows. */
	int matches = v->entry->undecided ? target_match(v->host, &job->target, &e) : 1;

	if (matches <= 0 || (matches == 1 && job->kind == JOB_SELECT))
		return visit_selection_result(v, matches, &e);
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
	visit_describe_host(&v);
	struct job_result result = work(&v);

	if (visit_close_master_session(&v, &e) < 0 && result.outcome == HOST_SUCCEEDED) {
		log_error("%s", e.text);
		add_failure(&v, &result, HOST_FAILED, e.text);
	}
	live_output_free(&v.output);
	sls_host_free(v.host);
	return result;
}
