#include "fleet/job/visit_context.h"
#include "base/arena.h"
#include "base/err.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/job/live_output.h"
#include "fleet/job/mine.h"
#include "fleet/job/orders.h"
#include "fleet/job/reboot.h"
#include "fleet/job/result.h"
#include "fleet/roster/host_settings.h"
#include "fleet/session/session.h"
#include "fleet/session/worker.h"
#include "sls/host/host.h"
#include "wire/result.h"

struct session
visit_new_session(const struct visit *v, const struct job *job, const struct roster_host *entry)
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
		    visit_new_session(v, &wiping, is_bundle ? v->entry : &v->master_entry);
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

void
visit_describe_host(struct visit *v)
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

int
visit_close_master_session(struct visit *v, struct err *e)
{
	int rc = v->master_session.arena != NULL ? session_close(&v->master_session, e) : 0;

	v->master_session = (struct session){ 0 };
	return rc < 0 ? err_wrap(e, "the agent on the master") : 0;
}
