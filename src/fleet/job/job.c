#include <limits.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/random.h"
#include "base/secret.h"
#include "base/str.h"
#include "bundle/build/pack.h"
#include "data/args.h"
#include "data/container.h"
#include "data/mask.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/job/mine.h"
#include "fleet/job/raw.h"
#include "fleet/job/target.h"
#include "fleet/roster/host_settings.h"
#include "fleet/session/session.h"
#include "fleet/session/worker.h"
#include "fleet/ssh/login.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/host/match.h"
#include "sls/plan/grain_programs.h"
#include "sls/sls.h"
#include "wire/options.h"
#include "wire/result.h"

#define DIR_TAG_BYTES ((size_t)3)
#define RANDOM_TAG_BYTES 8
#define SSH_FAILURE 255

/* A host at work: its own session, and one on the master if a pillar template needs that. */
struct visit {
	const struct job *job;
	struct sls_host *host;
	struct session target;
	struct session master;
	struct roster_host this_machine;
	struct mine_client mine;
};

struct options
job_options(struct arena *ar, const struct job *job, const struct roster_host *host)
{
	const struct passwd *account = getpwuid(getuid());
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
		.pre_flight = host->ssh_pre_flight != NULL,
		.umask = host->cmd_umask,
		.liveness = login_liveness(host),
		.stop_grace = host->stop_grace,
		.offline = job->sources != NULL,
		.packages = job->packages,
		.lock = job->lock,
		.lock_late = host->undecided,
		.queue_timeout = job->queue_timeout,
		.holder = str_printf(ar, "%s of %s@%s (process %d there)", job->function,
		    account != NULL ? account->pw_name : "someone", master, (int)getppid()),
	};
}

struct job_result
job_failure(struct arena *ar, enum host_outcome outcome, const char *reason)
{
	struct value *failure = dict_new(ar);

	dict_set_text(failure, "stdout", "");
	dict_set(failure, "stderr", value_str(ar, secret_mask(ar, str_of(reason))));
	dict_set_int(failure, "retcode", SSH_FAILURE);
	return (struct job_result){ .value = failure, .outcome = outcome };
}

const char *
job_reason(struct arena *ar, struct job_result result)
{
	if (result.outcome == HOST_SUCCEEDED)
		return "";
	if (dict_text(result.value, "stderr") != NULL)
		return dict_text(result.value, "stderr");
	return result.value->kind == VALUE_DICT ?
	    "" :
	    value_join(ar, list_of(ar, result.value), "\n").ptr;
}

void
job_make_survey(struct job *job, const struct value *order)
{
	job->function = "mine.get";
	job->survey = order;
	job->only_select = false;
	job->lock = LOCK_NOT_NEEDED;
	job->deploy_key = NULL;
	job->force_pre_flight = false;
}

static struct session
new_session(
    struct arena *ar, struct worker *w, const struct job *job, const struct roster_host *host)
{
	return (struct session){ .arena = ar,
		.worker = w,
		.target = host,
		.options = job_options(ar, job, host),
		.thins = job->thins,
		.deploy_key = host->local ? NULL : job->deploy_key };
}

static struct value *
call_master_agent(void *context, struct arena *ar, struct value *request, struct err *e)
{
	struct visit *v = context;
	struct arena *lasting = v->target.arena;

	if (v->master.arena == NULL) {
		struct job traceless = *v->job;

		traceless.random_dir = true;
		traceless.lock = LOCK_NOT_NEEDED;
		if (host_from_settings(
			lasting, v->host->id, true, dict_new(lasting), &v->this_machine, e) < 0)
			return NULL;
		v->master = new_session(lasting, v->target.worker, &traceless, &v->this_machine);
		v->master.host = v->host;
		v->master.on_master = true;
		if (session_open(&v->master, e) < 0)
			return err_null_wrap(e, "cannot start an agent on the master");
	}
	return session_call(&v->master, ar, request, e);
}

struct sls_host *
job_describe_host(struct arena *ar, const struct job *job, const struct roster_host *host)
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
	struct sls_host *h = sls_host_new(host->id, opts, grains);

	h->local = host->local;
	h->detach = job->survey == NULL ? job->detach : NULL;
	h->offline.pillar = job->packed_pillar;
	h->offline.downloads = job->sources;
	h->offline.has_peers = job->has_peers;
	h->mine_functions = host->mine_functions;
	h->configured_test = value_truthy(dict_get(host->minion_opts, "test"));
	return h;
}

static int
run_pre_flight(struct visit *v, struct err *e)
{
	struct session *s = &v->target;
	const struct roster_host *host = s->target;
	struct value *request = dict_new(s->arena);
	struct value *order = dict_ensure(request, "pre_flight", VALUE_DICT);
	struct str script;

	if (host->ssh_pre_flight == NULL ||
	    !(v->job->force_pre_flight || value_truthy(dict_get(s->hello, "uploaded"))))
		return 0;
	if (v->job->test) {
		log_warning("a dry run leaves ssh_pre_flight out");
		return 0;
	}
	if (fs_read(s->arena, host->ssh_pre_flight, &script, e) < 0)
		return err_wrap(e, "ssh_pre_flight");
	dict_set(order, "script", value_bytes(s->arena, script));
	dict_set(order, "args", host->ssh_pre_flight_args);
	struct value *hello = sls_host_call(v->host, &v->host->agent, s->arena, request, NULL, e);

	return hello != NULL ? sls_host_set_grains(v->host, hello, e) :
			       err_wrap(e, "ssh_pre_flight");
}

static bool
reports_failure(const char *function, const struct value *v)
{
	return !str_starts(str_of(function), "pillar.") &&
	    !str_starts(str_of(function), "grains.") && result_says_failure(v);
}

static struct job_result
plain_failure(struct arena *ar, enum host_outcome outcome, const struct err *e)
{
	return (struct job_result){ .value = value_mask(ar, value_text(ar, e->text)),
		.outcome = outcome };
}

/* Only a function that has succeeded, and is no state run, may show a secret: it was asked for. */
static struct job_result
call_function(struct arena *ar, struct visit *v)
{
	const struct job *job = v->job;
	struct sls_host *h = v->host;
	struct err e;
	struct sls_call call = { .arena = h->arena,
		.err = &e,
		.host = h,
		.caller = CALLER_COMMAND,
		.saltenv = sls_option(h, "saltenv", "base") };
	struct value *value = NULL;

	if (job->survey != NULL)
		value = mine_survey(h, job->survey, &e);
	else
		value = sls_function_call(&call, job->function,
		    value_copy(h->arena, job->positional), value_copy(h->arena, job->keywords));
	if (value == NULL)
		return plain_failure(ar, HOST_FAILED, &e);
	bool failed = call.retcode != 0 || reports_failure(job->function, value);
	struct value *masked = secret_count() > 0 ? value_mask(ar, value) : NULL;
	bool hides = failed || h->ran_states || strcmp(job->function, "state.check") == 0;

	return (
	    struct job_result){ .value = hides && masked != NULL ? masked : value_copy(ar, value),
		.outcome = failed ? HOST_FAILED : HOST_SUCCEEDED,
		.changed = h->changed,
		.masked = hides ? NULL : masked };
}

static void
tell_progress(void *context, struct value *event)
{
	struct arena *ar = arena_new();
	struct err ignored;

	worker_tell(context, MESSAGE_STATE, value_mask(ar, event), &ignored);
	arena_free(ar);
}

/* `matches` is what target_match() has said. */
static struct job_result
selection_result(struct arena *ar, int matches, struct err *e)
{
	if (matches < 0) {
		err_prepend(e, "cannot tell whether the target selects it");
		return plain_failure(ar, HOST_FAILED, e);
	}
	return (struct job_result){ .value = value_bool(matches),
		.outcome = matches ? HOST_SUCCEEDED : HOST_NOT_SELECTED };
}

static int
add_tree_grains(struct visit *v, struct err *e)
{
	const struct value *refusals = grain_programs_refusals(v->host);

	for (size_t i = 0; i < refusals->len; i++)
		log_warning("%s", refusals->items[i]->str.ptr);
	return grain_programs_run(v->host, e);
}

/* With the host's agent at hand. */
static struct job_result
work_on_host(struct arena *ar, struct visit *v, int matches)
{
	struct session *s = &v->target;
	struct err e;

	if (sls_host_set_grains(v->host, s->hello, &e) < 0 ||
	    (matches == MATCH_UNKNOWN && grain_programs_run(v->host, &e) < 0))
		return plain_failure(ar, HOST_FAILED, &e);
	if (matches == MATCH_UNKNOWN)
		matches = target_match(v->host, &v->job->target, &e);
	if (matches != 1 || v->job->only_select)
		return selection_result(ar, matches, &e);
	if (session_lock(s, &e) < 0 || run_pre_flight(v, &e) < 0 || add_tree_grains(v, &e) < 0)
		return plain_failure(ar, HOST_FAILED, &e);
	return call_function(ar, v);
}

static struct job_result
visit_host(struct arena *ar, struct visit *v, int matches)
{
	struct session *s = &v->target;
	struct err e;

	if (session_open(s, &e) < 0)
		return job_failure(ar,
		    s->worker->gave_up      ? HOST_SKIPPED :
			session_was_busy(s) ? HOST_BUSY :
					      HOST_UNREACHABLE,
		    e.text);
	s->worker->own = s->link;
	v->host->agent = (struct sls_endpoint){ session_call, s };
	struct job_result result = work_on_host(ar, v, matches);

	if (session_close(s, &e) == 0)
		return result;
	if (s->loss == NULL)
		log_error("%s", e.text);
	else if (!v->host->ran_states)
		result = job_failure(ar, HOST_LOST, e.text);
	result.outcome = session_was_busy(s) ? HOST_BUSY :
	    s->loss != NULL                  ? HOST_LOST :
					       HOST_FAILED;
	return result;
}

static struct job_result
select_and_visit(struct arena *ar, struct visit *v)
{
	struct err e;
	/* Its pillar may settle the matter, without a grain that only the host knows. */
	int matches = v->target.target->undecided ? target_match(v->host, &v->job->target, &e) : 1;

	return matches <= 0 || (matches == 1 && v->job->only_select) ?
	    selection_result(ar, matches, &e) :
	    visit_host(ar, v, matches);
}

static struct job_result
pack(struct arena *ar, struct visit *v)
{
	struct err e;
	struct value *packed = pack_host(v->host, v->job, v->target.target, &e);

	if (packed == NULL)
		return plain_failure(ar, HOST_FAILED, &e);
	return (struct job_result){ .value = value_copy(ar, packed),
		.outcome = value_given(packed) ? HOST_SUCCEEDED : HOST_NOT_SELECTED };
}

struct job_result
job_run(struct arena *ar, struct worker *w, const struct job *job, const struct roster_host *host)
{
	struct err e;

	if (job->raw_command != NULL && !job->only_select)
		return raw_run(ar, w, job, host);
	struct visit v = { .job = job,
		.host = job_describe_host(ar, job, host),
		.target = new_session(ar, w, job, host) };

	v.target.host = v.host;
	v.mine = (struct mine_client){ w, job, v.host };
	v.host->master_agent = (struct sls_endpoint){ call_master_agent, &v };
	v.host->observer = (struct sls_observer){ tell_progress, w };
	if (job->roster_kind != NULL && job->survey == NULL && !job->only_pack)
		v.host->mine = (struct sls_mine){ mine_gather, &v.mine, job->roster_kind };
	struct job_result result = job->only_pack ? pack(ar, &v) : select_and_visit(ar, &v);

	if (v.master.arena != NULL && session_close(&v.master, &e) < 0 &&
	    result.outcome == HOST_SUCCEEDED) {
		log_error("the agent on the master: %s", e.text);
		result.outcome = HOST_FAILED;
	}
	sls_host_free(v.host);
	return result;
}
