#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/str.h"
#include "bundle/build/pack.h"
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

static int
read_grains(const struct bundle_plan *plan, struct job *job, struct err *e)
{
	const char *path = dict_text(plan->options, "grains_file");
	struct str text;

	if (path == NULL)
		return 0;
	if (fs_read_text(plan->arena, path, &text, e) < 0 ||
	    (job->task.input = json_parse(plan->arena, text, path, e)) == NULL)
		return -1;
	return job->task.input->kind == VALUE_DICT ?
	    0 :
	    err_set(e, "%s must hold what grains.items prints with --out=json", path);
}

/* Returns the number of hosts that have failed. */
static size_t
gather(struct bundle_plan *plan, const struct roster *roster, const struct job_result *results)
{
	struct value *seen = dict_new(plan->arena);
	size_t failures = 0;

	for (size_t i = 0; i < roster->len; i++) {
		struct value *host = results[i].outcome == HOST_SUCCEEDED ? results[i].value : NULL;
		const struct value *downloads = list_of(plan->arena, dict_get(host, "downloads"));

		if (results[i].reason != NULL) {
			log_error("%s: %s", roster->hosts[i].id, results[i].reason);
			failures++;
		}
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
	return failures;
}

int
bundle_plan_make(
    struct bundle_plan *plan, const struct config *c, const struct value *options, struct err *e)
{
	struct arena *ar = c->arena;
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
	struct job job = { .kind = JOB_ON_MASTER,
		.function = "thin-bundle",
		.task = { pack_host, NULL },
		.positional = plan->apply,
		.opts = plan->opts,
		.grains = derived_grains(c, plan->opts),
		.thins = &thins,
		.test = value_truthy(dict_get(plan->opts, "test")) };

	if (read_grains(plan, &job, e) < 0 || thins_open(ar, derived_cache_dir(c), &thins, e) < 0 ||
	    hosts_select(c, &job, NULL, &selection, e) < 0)
		return -1;
	if (selection.unknown->len > 0)
		return err_set(e, "%s has no host %s", selection.inventory.path,
		    value_join(ar, selection.unknown, ", ").ptr);
	plan->inventory = selection.inventory;
	if (interrupt_start(&interrupt, 0, e) < 0)
		return -1;
	struct fleet *fleet =
	    fleet_new((size_t)MAX_OF(config_count(c, "ssh_max_procs"), 1), &interrupt);
	const struct job_result *results = fleet_run(ar, fleet, &job, selection.roster, NULL);

	fleet_free(fleet);
	interrupt_end(&interrupt);
	if (gather(plan, &selection.roster, results) > 0)
		return err_set(e, "nothing was written");
	return plan->hosts->len > 0 ? 0 :
				      err_set(e, "no host matches '%s'", c->line->words.items[0]);
}
