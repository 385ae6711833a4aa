#include "base/err.h"
#include "base/log.h"
#include "base/proc.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/job/call.h"
#include "fleet/job/job.h"
#include "fleet/job/offline.h"
#include "fleet/job/result.h"
#include "fleet/session/worker.h"
#include "sls/functions/jobs.h"
#include "sls/functions/state.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/orchestrate/orchestration.h"
#include "wire/result.h"

static bool
reports_failure(const char *function, const struct value *v)
{
	return !str_starts(str_of(function), "pillar.") &&
	    !str_starts(str_of(function), "grains.") && result_says_failure(v);
}

/*
 * The result of a detached job is removed from the host only once the parent has printed or
 * recorded it. That must happen now, while the session is still open.
 */
static void
collect_detached_job(struct arena *ar, struct worker *w, const struct job *job,
    struct sls_call *call, struct job_result result)
{
	struct value *question = worker_question(ar, QUESTION_DELIVER);

	dict_set(question, "result", job_result_encode(ar, result));
	const struct value *is_safe = worker_ask(w, ar, question, call->err);

	if (is_safe != NULL && !value_truthy(is_safe))
		log_warning("the job's result stays on the host, since it is neither printed nor "
			    "recorded yet");
	else if (is_safe == NULL || jobs_collect(call, job->positional, job->keywords) < 0)
		log_warning("the job's result stays on the host: %s", call->err->text);
}

struct job_result
call_for_job(struct arena *ar, struct worker *w, const struct job *job, struct sls_host *h)
{
	struct err e;
	struct sls_call call = { .arena = h->arena,
		.err = &e,
		.host = h,
		.caller = CALLER_COMMAND,
		.saltenv = sls_option(h, "saltenv", "base") };
	struct value *value =
	    (job->orchestrates ? orchestration_call : sls_function_call)(&call, job->function,
		value_copy(h->arena, job->positional), value_copy(h->arena, job->keywords));

	if (value == NULL)
		return job_error(ar, e.text);
	bool failed = call.retcode != 0 || reports_failure(job->function, value);
	/* Whoever calls a function such as pillar.get wants to see its value. */
	bool is_asked_for = !failed && !h->ran_states && !sls_function_is_preview(job->function);
	struct job_result result = { .outcome = failed ? offline_outcome(job->function, value) :
							 HOST_SUCCEEDED,
		.changed = h->changed,
		.value = value_copy(ar, value),
		.secrecy = is_asked_for ? SECRETS_SHOWN : SECRETS_MASKED };

	/* A command's output alone, which may be empty, does not tell why a step has failed. */
	if (job->is_step && call.retcode != 0 && str_starts(str_of(job->function), "cmd."))
		result.reason =
		    str_printf(ar, "The command failed with %s", proc_describe(ar, call.retcode));
	if (jobs_can_collect(job->function, value))
		collect_detached_job(ar, w, job, &call, result);
	return result;
}
