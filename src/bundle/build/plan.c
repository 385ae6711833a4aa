#include "base/arena.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/log.h"
#include "base/str.h"
#include "bundle/build/pack.h"
#include "bundle/build/plan.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/job/known_grains.h"
#include "fleet/pool/fleet.h"
#include "fleet/pool/interrupt.h"

struct value *
bundle_plan_collect(const struct bundle_plan *plan, const char *key)
{
	struct value *seen = dict_new(plan->arena);
	struct value *all = list_new(plan->arena);

	for (size_t i = 0; i < plan->hosts->len; i++) {
		const struct value *items = dict_get(plan->hosts->items[i], key);

		for (size_t k = 0; k < items->len; k++)
			dict_set(seen, value_repr(plan->arena, items->items[k]), items->items[k]);
	}
	list_extend(all, seen);
	return all;
}

/* Returns the number of hosts that have failed. */
static size_t
gather(struct bundle_plan *plan, struct roster roster, const struct job_result *results)
{
	size_t failures = 0;

	plan->hosts = dict_new(plan->arena);
	for (size_t i = 0; i < roster.len; i++) {
		if (results[i].reason != NULL) {
			log_error("%s: %s", roster.hosts[i].id, results[i].reason);
			failures++;
		}
		if (results[i].outcome != HOST_SUCCEEDED)
			continue;
		dict_set(plan->hosts, roster.hosts[i].id, results[i].value);
		if (!value_truthy(dict_get(results[i].value, "foreseen")))
			log_say(dict_get(plan->options, "sources") != NULL ? LOG_LEVEL_WARNING :
									     LOG_LEVEL_INFO,
			    "%s: some states can be compiled only on the host, so their downloads "
			    "are not known; see --grains and --url",
			    roster.hosts[i].id);
	}
	plan->downloads = bundle_plan_collect(plan, "downloads");
	return failures;
}

int
bundle_plan_compile(struct bundle_plan *plan, struct job *job, struct roster roster,
    size_t max_procs, struct err *e)
{
	const char *grains = dict_text(plan->options, "grains_file");
	struct interrupt interrupt;

	job->task = (struct job_task){ pack_host, NULL };
	job->positional = plan->apply;
	if (grains != NULL &&
	    (job->given_grains = known_grains_read_file(plan->arena, grains, e)) == NULL)
		return -1;
	if (interrupt_start(&interrupt, CLOCK_NEVER, e) < 0)
		return -1;
	struct fleet *fleet = fleet_new(max_procs, &interrupt);
	const struct job_result *results = fleet_run(plan->arena, fleet, job, roster, NULL);

	fleet_free(fleet);
	interrupt_end(&interrupt);
	if (gather(plan, roster, results) > 0)
		return err_set(e, "nothing was written");
	return 0;
}
