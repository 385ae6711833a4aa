#include <limits.h>
#include <math.h>
#include <pwd.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/random.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/roster/host_settings.h"
#include "fleet/ssh/login.h"
#include "sls/files/grant.h"
#include "sls/functions/signing.h"
#include "sls/host/host.h"
#include "sls/sdb/sdb.h"
#include "sls/sls.h"
#include "wire/options.h"

#define DIR_TAG_BYTES ((size_t)3)
#define RANDOM_TAG_BYTES 8
#define GUARD_INTERVALS 3

/* Heartbeats come well within a guard's timeout. The link is given up no sooner for that. */
static struct liveness
guarded_liveness(struct liveness usual, double guard_timeout)
{
	double interval = guard_timeout / GUARD_INTERVALS;
	double patience = usual.interval > 0 ? usual.interval * (double)usual.count :
					       GUARD_INTERVALS * guard_timeout;

	if (guard_timeout == 0 || (usual.interval > 0 && usual.interval <= interval))
		return usual;
	return (struct liveness){ interval, (int64_t)ceil(patience / interval) };
}

struct options
job_options(struct arena *ar, const struct job *job, const struct roster_host *host)
{
	const struct passwd *account = getpwuid(getuid());
	char master[HOST_NAME_MAX + 1] = "";
	/* A login that only selects the host may be kept for a step that changes it. */
	bool may_change = job->kind == JOB_CALL || job->is_step;
	double guard_timeout = may_change && !job->orchestrates ? job->guard_timeout : 0;
	const struct value *own_shortcuts = dict_get(host->minion_opts, "shortcuts");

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
		.stream = job->stream,
		.shortcuts = value_truthy(
		    own_shortcuts != NULL ? own_shortcuts : dict_get(job->opts, "shortcuts")),
		.pre_flight = host->ssh_pre_flight != NULL,
		.umask = host->cmd_umask,
		.liveness = guarded_liveness(login_liveness(host), guard_timeout),
		.rollback = may_change && job->rollback,
		.guard_timeout = guard_timeout,
		.stop_grace = host->stop_grace,
		.offline = job->offline.downloads != NULL,
		.packages = job->packages,
		.image =
		    host_is_image(host) ? digest_of(ar, DIGEST_SHA256, str_of(host->host)) : NULL,
		.lock = job->lock,
		.lock_late = host->undecided || job->keeps_session,
		.queue_timeout = job->queue_timeout,
		.run_id = job->run_id,
		.holder = str_printf(ar, "%s of %s@%s (process %d there)",
		    job->is_step ? "an orchestration" : job->function,
		    account != NULL ? account->pw_name : "someone", master, (int)getppid()),
	};
}

struct sls_host *
job_describe_host(struct arena *ar, const struct job *job, const struct roster_host *host)
{
	struct value *opts = container_clone(ar, job->opts);
	struct value *grains = dict_new(ar);

	/* They may hold the passphrase of the master's authority. */
	if (!host->local)
		dict_take(opts, SIGNING_POLICIES);
	for (size_t i = 0; host->minion_opts != NULL && i < host->minion_opts->len; i++)
		if (!str_among(value_show_text(ar, host->minion_opts->keys[i]),
			"file_roots pillar_roots grains"))
			dict_put(opts, host->minion_opts->keys[i], host->minion_opts->items[i]);
	dict_set_bool(opts, "test", job->test);
	dict_extend(grains, job->grains);
	dict_extend(grains, dict_get(host->minion_opts, "grains"));
	dict_extend(grains, host->grains);
	struct sls_host *h = sls_host_new(host->id, opts, grains);

	for (size_t i = 0; host->minion_opts != NULL && i < host->minion_opts->len; i++)
		grant_setting(h->grants, value_show(ar, host->minion_opts->keys[i]));
	h->local = host->local;
	h->detach = job->kind == JOB_DETACH ? job->detach_order : NULL;
	h->offline = job->offline;
	h->sdb->recorded = job->offline.answers;
	h->mine_functions = host->mine_functions;
	h->configured_test = value_truthy(dict_get(host->minion_opts, "test"));
	return h;
}

struct value *
job_encode_next(struct arena *ar, const struct job *job)
{
	struct value *body = dict_new(ar);

	dict_set_int(body, "kind", job->kind);
	dict_set_text(body, "function", job->function);
	dict_set(body, "args", job->positional);
	dict_set(body, "kwargs", job->keywords);
	dict_set_bool(body, "test", job->test);
	dict_set_bool(body, "keeps_session", job->keeps_session);
	dict_set_bool(body, "orchestrates", job->orchestrates);
	dict_set_bool(
	    body, "all_mine_functions", job->kind == JOB_SURVEY && job->all_mine_functions);
	dict_set_bool(body, "force_pre_flight", job->force_pre_flight);
	dict_set_int(body, "lock", job->lock);
	dict_set(body, "await_boot", value_float(ar, job->await_boot));
	dict_set(body, "secrets", list_of(ar, job->secrets));
	dict_set_text(body, "matcher", job->target.matcher);
	dict_set(body, "expression",
	    job->target.expression != NULL ? job->target.expression : value_none());
	return body;
}

struct job
job_decode_next(const struct job *began, const struct value *body)
{
	struct job job = *began;

	job.kind = (enum job_kind)dict_int(body, "kind", JOB_CALL);
	job.function = dict_text(body, "function");
	job.positional = dict_get(body, "args");
	job.keywords = dict_get(body, "kwargs");
	job.test = value_truthy(dict_get(body, "test"));
	job.keeps_session = value_truthy(dict_get(body, "keeps_session"));
	job.orchestrates = value_truthy(dict_get(body, "orchestrates"));
	job.all_mine_functions = value_truthy(dict_get(body, "all_mine_functions"));
	job.force_pre_flight = value_truthy(dict_get(body, "force_pre_flight"));
	job.lock = (enum lock_mode)dict_int(body, "lock", LOCK_OR_WAIT);
	job.await_boot = value_as_float(dict_get(body, "await_boot"));
	job.secrets = dict_get(body, "secrets");
	job.target =
	    (struct target){ dict_text(body, "matcher"), dict_get(body, "expression"), ":" };
	return job;
}
