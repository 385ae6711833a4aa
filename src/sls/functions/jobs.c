#include "base/err.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/functions/functions.h"
#include "sls/host/function.h"

struct lookup_args {
	struct value *jid;
	bool wait;
};

static const struct arg_spec lookup_spec[] = {
	ARG(struct lookup_args, jid, ARG_ANY, "what --async has printed", .required = true),
	ARG(struct lookup_args, wait, ARG_BOOL, "wait until it has ended"),
	{ 0 },
};

/* In two steps, so that a result is removed only once it has arrived. */
static struct value *
jobs_lookup(struct sls_call *c, const void *args)
{
	const struct lookup_args *a = args;
	struct value *jid = list_of(c->arena, a->jid);
	struct value *keywords = dict_new(c->arena);

	dict_set_bool(keywords, "wait", a->wait);
	struct value *job = sls_function_forward(c, "jobs.read", jid, keywords);
	struct err ignored;
	struct sls_call forgetting = *c;

	forgetting.err = &ignored;
	if (job != NULL && !value_is_text(dict_get(job, "status"), "running"))
		sls_function_forward(&forgetting, "jobs.forget", jid, dict_new(c->arena));
	return job;
}

const struct sls_function sls_jobs_functions[] = {
	DEFINE("jobs.lookup",
	    "A detached job's status and result. One that has ended is then removed.", lookup_spec,
	    struct lookup_args, jobs_lookup, .access = ACCESS_COMMAND),
	{ .run = NULL },
};
