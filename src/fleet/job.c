#include <limits.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/err.h"
#include "base/log.h"
#include "base/random.h"
#include "base/str.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/job.h"
#include "fleet/roster.h"
#include "fleet/session.h"
#include "sls/function.h"
#include "sls/host.h"
#include "wire/options.h"

#define DIR_TAG_BYTES ((size_t)3)
#define RANDOM_TAG_BYTES 8
#define SSH_FAILURE 255

/* An agent on the master, started when a pillar template first needs one. */
struct master_agent {
	struct arena *arena;
	const struct job *job;
	struct sls_host *host;
	int stop;
	struct session *session;
};

struct options
job_options(struct arena *ar, const struct job *job, const struct roster_host *host)
{
	char master[HOST_NAME_MAX + 1] = "";

	gethostname(master, sizeof(master) - 1);
	char *name_hash = digest_of(ar, DIGEST_SHA256, str_of(master));
	name_hash[2 * DIR_TAG_BYTES] = '\0';
	return (struct options){
		.id = host->id,
		.thin_dir = host->thin_dir,
		.dir_tag = job->random_dir ? random_hex(ar, RANDOM_TAG_BYTES) : name_hash,
		.random_dir = job->random_dir,
		.wipe = job->wipe || job->random_dir,
		.test = job->test,
		.umask = host->cmd_umask,
	};
}

struct job_result
job_lost(struct arena *ar, const char *reason)
{
	struct value *failure = dict_new(ar);

	dict_set_text(failure, "stdout", "");
	dict_set_text(failure, "stderr", reason);
	dict_set_int(failure, "retcode", SSH_FAILURE);
	return (struct job_result){ failure, false };
}

static struct value *
call_master_agent(void *context, struct arena *ar, struct value *request, struct err *e)
{
	struct master_agent *m = context;

	if (m->session == NULL) {
		struct roster_host self = {
			.id = m->host->id, .local = true, .cmd_umask = ARG_NO_MODE
		};
		struct job traceless = *m->job;

		traceless.random_dir = true;
		m->session = session_open(m->arena, &self, job_options(m->arena, &traceless, &self),
		    m->job->thin, m->stop, e);
		if (m->session == NULL)
			return err_null_wrap(e, "cannot start an agent on the master");
		m->session->host = m->host;
		m->session->on_master = true;
	}
	return session_call(m->session, ar, request, e);
}

static struct sls_host *
describe_host(struct arena *ar, const struct job *job, const struct roster_host *host)
{
	struct value *opts = container_clone(ar, job->opts);
	struct value *grains = dict_new(ar);

	for (size_t i = 0; host->minion_opts != NULL && i < host->minion_opts->len; i++)
		if (!str_among(value_show_text(ar, host->minion_opts->keys[i]),
			"file_roots pillar_roots grains"))
			dict_put(opts, host->minion_opts->keys[i], host->minion_opts->items[i]);
	dict_set_bool(opts, "test", job->test);
	dict_extend(grains, job->grains);
	dict_extend(grains, dict_get(host->minion_opts, "grains"));
	dict_extend(grains, host->grains);
	return sls_host_new(host->id, opts, grains);
}

/* As in Salt, a function also fails by returning a dict that says so. */
static bool
reports_failure(const char *function, const struct value *v)
{
	if (str_starts(str_of(function), "pillar.") || str_starts(str_of(function), "grains."))
		return false;
	return value_equal(dict_get(v, "result"), value_bool(false)) ||
	    value_equal(dict_get(v, "success"), value_bool(false));
}

static struct job_result
call_function(
    struct arena *ar, const struct job *job, struct sls_host *h, const struct session *session)
{
	struct err e;
	struct sls_call call = { .arena = h->arena,
		.err = &e,
		.host = h,
		.caller = CALLER_COMMAND,
		.saltenv = sls_option(h, "saltenv", "base") };
	struct value *v = NULL;

	if (sls_host_set_grains(h, session->hello, &e) == 0)
		v = sls_function_call(&call, job->function, value_copy(h->arena, job->positional),
		    value_copy(h->arena, job->keywords));
	if (v == NULL)
		return session->channel.broken ?
		    job_lost(ar, e.text) :
		    (struct job_result){ value_text(ar, e.text), false };
	return (struct job_result){ value_copy(ar, v),
		call.retcode == 0 && !reports_failure(job->function, v) };
}

struct job_result
job_run(struct arena *ar, const struct job *job, const struct roster_host *host, int stop)
{
	struct err e;
	struct session *session =
	    session_open(ar, host, job_options(ar, job, host), job->thin, stop, &e);

	if (session == NULL)
		return job_lost(ar, e.text);
	struct sls_host *h = describe_host(ar, job, host);
	struct master_agent master = { ar, job, h, stop, NULL };

	session->host = h;
	h->local = host->local;
	h->configured_test = value_truthy(dict_get(host->minion_opts, "test"));
	h->target = (struct sls_endpoint){ session_call, session };
	h->master = (struct sls_endpoint){ call_master_agent, &master };
	struct job_result result = call_function(ar, job, h, session);

	if (session_close(session, &e) < 0) {
		log_error("%s", e.text);
		result.succeeded = false;
	}
	if (master.session != NULL && session_close(master.session, &e) < 0) {
		log_error("the agent on the master: %s", e.text);
		result.succeeded = false;
	}
	sls_host_free(h);
	return result;
}
