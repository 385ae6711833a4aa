#include "base/arena.h"
#include "base/err.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/job/revision.h"
#include "fleet/session/session.h"
#include "python/claims.h"
#include "sls/host/host.h"
#include "sls/host/python.h"

struct job
revision_job(struct arena *ar, const struct job *job)
{
	struct job old = *job;

	/* The roster has added to `opts` since the revision's were made. */
	old.opts = container_clone(ar, job->opts);
	for (const char *const *name = WORDS("file_roots", "pillar_roots"); *name != NULL; name++)
		dict_set(old.opts, *name, dict_get(job->revision_opts, *name));
	return old;
}

/* During the call, the agent's own requests are answered from the revision's roots. */
static struct value *
call_agent(void *context, struct arena *ar, struct value *request, struct err *e)
{
	struct session *s = context;
	struct sls_host *own = s->host;
	struct sls_host *old = own->at_revision != NULL ? own->at_revision : own;
	const char *function = dict_text(request, "function");

	/* An agent holds the Python of one tree, and that is the working tree's. */
	dict_take(request, "python");
	if (dict_get(request, "python_request") != NULL ||
	    (function != NULL && sls_python_claim(old, NULL, "modules", function) != CLAIM_NONE))
		return sls_unknown(old, "what the revision's own Python does", e);
	s->host = old;
	struct value *answer = session_call(s, ar, request, e);

	s->host = own;
	return answer;
}

int
revision_join_session(struct sls_host *old, struct session *s, struct err *e)
{
	struct value *hello = dict_new(old->notes);

	dict_set(hello, "grains", s->host->facts.reported_grains);
	dict_set(hello, "slow_grains", s->host->facts.slow_grains);
	old->facts.must_not_guess = true;
	old->agent = (struct sls_endpoint){ call_agent, s };
	return sls_host_set_grains(old, hello, e);
}
