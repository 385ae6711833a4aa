#include "base/arena.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/memo.h"
#include "base/str.h"
#include "bundle/build/plan.h"
#include "cli/config/config.h"
#include "cli/config/derived.h"
#include "cli/run/hosts.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/json.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/pool/fleet.h"
#include "fleet/pool/interrupt.h"
#include "fleet/session/thin.h"

struct collector {
	struct bundle_plan *plan;
	size_t failures;
};

static void
on_start(UNUSED void *context, UNUSED const struct roster_host *host)
{
}

static int64_t
on_idle(UNUSED void *context)
{
	return CLOCK_NEVER;
}

static void
on_finish(void *context, const struct roster_host *host, struct job_result result)
{
	struct collector *c = context;

	if (result.outcome == HOST_SUCCEEDED) {
		dict_set(c->plan->hosts, host->id, value_copy(c->plan->arena, result.value));
	} else if (result.outcome != HOST_NOT_SELECTED) {
		log_error("%s: %s", host->id, job_reason(c->plan->arena, result));
		c->failures++;
	}
}

static int
read_grains(const struct bundle_plan *plan, struct job *job, struct err *e)
{
	const char *path = dict_text(plan->options, "grains_file");
	struct str text;

	if (path == NULL)
		return 0;
	if (fs_read_text(plan->arena, path, &text, e) < 0 ||
	    (job->assumed_grains = json_parse(plan->arena, text, path, e)) == NULL)
		return -1;
	return job->assumed_grains->kind == VALUE_DICT ?
	    0 :
	    err_set(e, "%s must hold what grains.items prints with --out=json", path);
}

/* In the roster's order, whichever worker was first. */
static void
gather(struct bundle_plan *plan, const struct roster *roster)
{
	struct value *finished = plan->hosts;
	struct value *seen = dict_new(plan->arena);

	plan->hosts = dict_new(plan->arena);
	for (size_t i = 0; i < roster->len; i++) {
		struct value *host = dict_get(finished, roster->hosts[i].id);
		const struct value *downloads = list_of(plan->arena, dict_get(host, "downloads"));

		if (host != NULL)
			dict_set(plan->hosts, roster->hosts[i].id, host);
		if (host != NULL && !value_truthy(dict_get(host, "foreseen")))
			log_say(dict_get(plan->options, "sources") != NULL ? LOG_LEVEL_WARNING :
									     LOG_LEVEL_INFO,
			    "%s: some states can be compiled only on the host, so their downloads "
			    "are not known; see --grains and --url",
			    roster->hosts[i].id);
		for (size_t k = 0; k < downloads->len; k++)
			dict_set(seen, value_repr(plan->arena, downloads->items[k]),
			    downloads->items[k]);
	}
	list_extend(plan->downloads, seen);
}

int
bundle_plan_make(
    struct bundle_plan *plan, const struct config *c, const struct value *options, struct err *e)
{
	struct arena *ar = c->arena;
	struct collector collector = { plan, 0 };
	struct selection selection;
	struct interrupt interrupt;
	struct thins thins;

	*plan = (struct bundle_plan){ .arena = ar,
		.config = c,
		.options = options,
		.opts = derived_opts(c, e),
		.apply = list_new(ar),
		.hosts = dict_new(ar),
		.downloads = list_new(ar) };
	if (plan->opts == NULL)
		return -1;
	for (size_t i = 1; i < c->line->words.len; i++)
		list_extend(
		    plan->apply, list_split(ar, value_text(ar, c->line->words.items[i]), ","));
	struct job job = { .function = "thin-bundle",
		.positional = plan->apply,
		.opts = plan->opts,
		.grains = derived_grains(c, plan->opts),
		.thins = &thins,
		.test = value_truthy(dict_get(plan->opts, "test")),
		.only_pack = true };

	if (read_grains(plan, &job, e) < 0 || thins_open(ar, derived_cache_dir(c), &thins, e) < 0 ||
	    hosts_select(c, &job, NULL, &selection, e) < 0)
		return -1;
	if (selection.unknown->len > 0)
		return err_set(e, "%s has no host %s", selection.inventory.path,
		    value_join(ar, selection.unknown, ", ").ptr);
	plan->inventory = selection.inventory;
	if (interrupt_start(&interrupt, 0, e) < 0)
		return -1;
	memo_share();
	fanout_run(&(struct fanout){ .job = &job,
	    .roster = selection.roster,
	    .max_procs = (size_t)MAX_OF(config_count(c, "ssh_max_procs"), 1),
	    .interrupt = &interrupt,
	    .audience = { .context = &collector,
		.started = on_start,
		.finished = on_finish,
		.idle = on_idle } });
	interrupt_end(&interrupt);
	gather(plan, &selection.roster);
	if (collector.failures > 0)
		return err_set(e, "nothing was written");
	return plan->hosts->len > 0 ? 0 :
				      err_set(e, "no host matches '%s'", c->line->words.items[0]);
}
