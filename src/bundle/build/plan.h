/* What thin-bundle's build and fetch share: the hosts, compiled without logging in to them. */
#ifndef THINCTL_BUNDLE_BUILD_PLAN_H
#define THINCTL_BUNDLE_BUILD_PLAN_H

#include <stddef.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/roster/roster.h"
#include "sls/git/trees.h"

struct bundle_plan {
	/* The caller fills these in. */
	struct arena *arena;
	const struct value *options; /* thin-bundle's own */
	struct value *opts;
	struct value *apply; /* a list of SLS names; empty for the top file */
	struct value *private_paths; /* the settings, rosters and keys, which are never packed */
	struct git_trees git;

	/* bundle_plan_compile() fills these in. */
	struct value *hosts; /* by ID: what pack_host() gave */
	struct value *downloads; /* of all hosts, each once; see downloads_of() */
};

/* `job` is a JOB_ON_MASTER without its task. Logs each host's errors and warnings. */
int bundle_plan_compile(
    struct bundle_plan *, struct job *, struct roster, size_t max_procs, struct err *);
/* The items of a list that each host has under `key`, each once. */
struct value *bundle_plan_collect(const struct bundle_plan *, const char *key) NONNULL_RESULT;

#endif
