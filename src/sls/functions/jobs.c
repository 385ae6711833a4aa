#include <string.h>

#include "base/err.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/functions/functions.h"
#include "sls/functions/jobs.h"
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

static struct value *
jobs_lookup(struct sls_call *c, const void *args)
{
	const struct lookup_args *a = args;
	struct value *jid = list_of(c->arena, a->jid);
	struct value *keywords = dict_new(c->arena);

	dict_set_bool(keywords, "wait", a->wait);
	return sls_function_forward(c, "jobs.read", jid, keywords);
}

bool
jobs_can_collect(const char *function, const struct value *returned)
{
	return strcmp(function, "jobs.lookup") == 0 &&
	    !value_is_text(dict_get(returned, "status"), "running");
}

int
jobs_collect(struct sls_call *c, struct value *positional, struct value *keywords)
{
	struct value *jid = positional->len > 0 ? positional->items[0] : dict_get(keywords, "jid");

	return sls_function_forward(c, "jobs.forget", list_of(c->arena, jid), dict_new(c->arena)) !=
		NULL ?
	    0 :
	    -1;
}

const struct sls_function sls_jobs_functions[] = {
	DEFINE("jobs.lookup",
	    "A detached job's status and result. One that has ended is then removed.", lookup_spec,
	    struct lookup_args, jobs_lookup, .access = ACCESS_COMMAND),
	{ .run = NULL },
};
