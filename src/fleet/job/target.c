#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/job/target.h"
#include "fleet/roster/roster.h"
#include "sls/host/host.h"
#include "sls/host/match.h"

int
target_match(struct sls_host *h, const struct target *target, struct err *e)
{
	struct match_subject subject = match_subject(h->notes, h, e);

	subject.delimiter = target->delimiter;
	subject.tolerant = true;
	return match_run(&subject, target->matcher, target->expression);
}

static struct value *
dict_or_null(struct value *v)
{
	return value_is(v, VALUE_DICT) ? v : NULL;
}

int
target_match_roster(const struct job *job, const struct target *target, const char *id,
    struct value *facts, struct err *e)
{
	struct arena *ar = arena_new();

	if (str_among(target->matcher, "glob list pcre")) {
		int matches = match_run(&(struct match_subject){ .arena = ar, .err = e, .id = id },
		    target->matcher, target->expression);

		arena_free(ar);
		return matches;
	}
	const struct value *keys = inventory_keys(ar, job->inventory, id);
	struct roster_host entry = { .id = id,
		.grains = dict_or_null(dict_get(keys, "grains")),
		.minion_opts = dict_or_null(dict_get(keys, "minion_opts")) };
	struct sls_host *h = job_describe_host(ar, job, &entry);

	/* Compiling pillar may run programs, and would hold the parent up. */
	h->facts.pillar_withheld = true;
	int matches =
	    facts != NULL && sls_host_set_grains(h, facts, e) < 0 ? -1 : target_match(h, target, e);

	if (h->facts.needed_agent)
		matches = MATCH_UNKNOWN;
	sls_host_free(h);
	arena_free(ar);
	return matches;
}
