#include "base/arena.h"
#include "base/err.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/job/target.h"
#include "fleet/roster/roster.h"
#include "sls/host/host.h"
#include "sls/host/match.h"
#include "sls/host/match_clause.h"

struct target_filter {
	struct target target;
	const struct match_clause *clause;
	struct job job; /* without the nodegroups, which would be copied for each host */
};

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

const struct target_filter *
target_filter_new(
    struct arena *ar, const struct job *job, const struct target *target, struct err *e)
{
	struct target_filter *filter = ARENA_NEW(ar, struct target_filter);
	struct sls_host *any = job_describe_host(ar, job, &(struct roster_host){ .id = "" });
	struct match_subject subject = match_subject(ar, any, e);

	arena_adopt(ar, any->notes);
	arena_adopt(ar, any->arena);
	subject.delimiter = target->delimiter;
	*filter = (struct target_filter){ *target,
		match_clause_read(&subject, target->matcher, target->expression), *job };
	filter->job.opts = container_clone(ar, job->opts);
	dict_take(filter->job.opts, "nodegroups");
	return filter->clause != NULL ? filter : NULL;
}

int
target_match_roster(
    const struct target_filter *filter, const char *id, struct value *facts, struct err *e)
{
	struct arena *ar = arena_new();
	const struct value *keys = inventory_keys(ar, filter->job.inventory, id);
	struct roster_host entry = { .id = id,
		.grains = dict_or_null(dict_get(keys, "grains")),
		.minion_opts = dict_or_null(dict_get(keys, "minion_opts")) };
	bool has_own_groups = dict_get(entry.minion_opts, "nodegroups") != NULL;
	struct match_subject subject = { .arena = ar, .err = e, .id = id, .tolerant = true };
	int matches;

	if (has_own_groups || filter->clause->needs_host) {
		struct sls_host *h = subject.host = job_describe_host(ar, &filter->job, &entry);

		/* Compiling pillar may run programs, and would hold the parent up. */
		h->facts.pillar_withheld = true;
		if (facts != NULL && sls_host_set_grains(h, facts, e) < 0)
			matches = -1;
		else if (has_own_groups)
			matches = target_match(h, &filter->target, e);
		else
			matches = match_test(&subject, filter->clause);
		if (h->facts.needed_agent)
			matches = MATCH_UNKNOWN;
		sls_host_free(h);
	} else {
		matches = match_test(&subject, filter->clause);
	}
	arena_free(ar);
	return matches;
}
