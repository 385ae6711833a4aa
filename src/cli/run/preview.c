#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "base/words.h"
#include "cli/config/config.h"
#include "cli/config/derived.h"
#include "cli/run/preview.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/job/kept.h"
#include "fleet/job/known_grains.h"
#include "fleet/roster/roster.h"
#include "sls/functions/state.h"
#include "sls/git/local.h"
#include "sls/host/function.h"

/* In a configuration file, these are meant for other runs. */
#define LOGIN_OPTIONS \
	WORDS("ssh_key_deploy", "ssh_askpass", "ssh_ask_sudo_pass", "ssh_run_pre_flight", \
	    "mine_stale", "mine_skip", "metrics_file")
#define NAMES_SHOWN 5

static int
refuse_login(const struct config *c, struct job *job, struct err *e)
{
	for (const char *const *name = LOGIN_OPTIONS; *name != NULL; name++)
		if (config_is_option(c, *name))
			return err_set(e, "%s needs a login, so it does not go with --offline",
			    config_origin(c, *name));
	if (config_flag(c, "preview_target"))
		return 0;
	if (job->kind != JOB_CALL)
		return err_set(e, "%s needs a login, so it does not go with --offline",
		    job->kind == JOB_RAW ? job->function : "--async");
	if (sls_function_runs_states(job->function))
		return err_set(e,
		    "%s runs states on the host, so it does not go with --offline; "
		    "try state.check or state.diff",
		    job->function);
	if (sls_function_find(job->function) == NULL)
		return err_set(
		    e, "%s runs on the host, so it does not go with --offline", job->function);
	return 0;
}

/* As it was typed, since YAML would make a number of a commit such as 0123456 or 12e34. */
static const char *
revision_word(const struct config *c)
{
	const char *const *word = c->line->words.items + (config_flag(c, "local") ? 1 : 2);

	for (; *word != NULL; word++)
		if (args_keyword_length(*word) == 0 || str_starts(str_of(*word), "revision="))
			return *word + (args_keyword_length(*word) > 0 ? strlen("revision=") : 0);
	return "";
}

static int
prepare_revision(const struct config *c, struct job *job, struct err *e)
{
	struct value *revision = value_text(c->arena, revision_word(c));

	if (job->positional->len > 0)
		container_replace(job->positional, 0, revision);
	else
		dict_set(job->keywords, "revision", revision);
	job->revision_opts =
	    git_opts_at_revision(c->arena, derived_cache_dir(c), job->opts, revision->str.ptr, e);
	return job->revision_opts != NULL ? 0 : err_wrap(e, "state.diff");
}

int
preview_prepare(const struct config *c, struct job *job, struct err *e)
{
	const char *file = config_text(c, "grains_file");

	job->stays_away = config_flag(c, "offline");
	if (config_flag(c, "job_cache") || job->stays_away)
		job->kept_dir = derived_kept_dir(c);
	if (file != NULL && !job->stays_away)
		return err_set(
		    e, "--grains goes with --offline; after a login the host gives its own");
	if (job->stays_away && refuse_login(c, job, e) < 0)
		return -1;
	if (file != NULL && (job->given_grains = known_grains_read_file(c->arena, file, e)) == NULL)
		return err_wrap(e, "--grains");
	return strcmp(job->function, "state.diff") == 0 ? prepare_revision(c, job, e) : 0;
}

/* The hosts by where their grains come from. Each is a list of IDs. */
struct origins {
	struct value *kept;
	struct value *from_file;
	struct value *moved;
	struct value *none;
	int64_t newest;
	int64_t oldest;
	const char *oldest_host;
	int64_t oldest_fetch;
};

static void
count_host(struct origins *o, const struct roster_host *host, const struct known_grains *known)
{
	if (known->is_from_file)
		list_add_text(o->from_file, host->id);
	else if (known->time == 0)
		list_add_text(o->none, host->id);
	if (known->time == 0)
		return;
	list_add_text(o->kept, host->id);
	if (known->address != NULL && host->host != NULL && strcmp(known->address, host->host) != 0)
		list_add_text(o->moved, host->id);
	if (known->time < o->oldest)
		o->oldest_host = host->id;
	o->oldest = MIN_OF(o->oldest, known->time);
	o->newest = MAX_OF(o->newest, known->time);
	o->oldest_fetch = MIN_OF(o->oldest_fetch, known->oldest);
}

static const char *
names_of(struct arena *ar, const struct value *ids)
{
	struct buf names = buf_new(ar);

	for (size_t i = 0; i < MIN_OF(ids->len, NAMES_SHOWN); i++) {
		buf_separate(&names, ", ");
		utf8_add_for_terminal(&names, ids->items[i]->str);
	}
	if (ids->len > NAMES_SHOWN)
		buf_printf(&names, " and %zu more", ids->len - NAMES_SHOWN);
	return buf_text(&names);
}

static void
add_ages(struct buf *out, const struct origins *o)
{
	struct arena *ar = out->arena;
	const char *newest = kept_age(ar, o->newest);
	const char *oldest = kept_age(ar, o->oldest);
	const char *oldest_fetch = kept_age(ar, o->oldest_fetch);

	buf_printf(out, "Offline: the grains of %s are %s", names_of(ar, o->kept), newest);
	if (strcmp(newest, oldest) == 0)
		buf_add_text(out, " old");
	else
		buf_printf(out, " to %s old; the oldest are those of %s", oldest,
		    names_of(ar, list_of(ar, value_text(ar, o->oldest_host))));
	if (strcmp(oldest, oldest_fetch) != 0)
		buf_printf(out, ". Some that runs rarely ask for are %s old", oldest_fetch);
	buf_add_text(out, ".\n");
}

const char *
preview_describe_grains(struct arena *ar, const struct job *job, const struct roster *roster)
{
	struct origins o = { list_new(ar), list_new(ar), list_new(ar), list_new(ar),
		.oldest = INT64_MAX, .oldest_fetch = INT64_MAX };
	struct buf out = buf_new(ar);

	for (const struct roster_host *host = roster->hosts; host < roster->hosts + roster->len;
	     host++) {
		struct arena *scratch = arena_new();
		struct known_grains known;
		struct err reported_by_worker;

		if (known_grains_find(scratch, job, host, &known, &reported_by_worker) == 0)
			count_host(&o, host, &known);
		if (known.time != 0)
			log_info(
			    "%s: its grains are %s old", host->id, kept_age(scratch, known.time));
		arena_free(scratch);
	}
	if (o.kept->len > 0)
		add_ages(&out, &o);
	if (o.moved->len > 0)
		buf_printf(&out, "Offline: the grains of %s were kept from another address.\n",
		    names_of(ar, o.moved));
	if (o.from_file->len > 0)
		buf_printf(&out, "Offline: --grains gives grains of unknown age for %s.\n",
		    names_of(ar, o.from_file));
	if (o.none->len > 0)
		buf_printf(&out,
		    "Offline: no grains are kept for %s, so only the roster's count.\n",
		    names_of(ar, o.none));
	return buf_text(&out);
}
