/*
 * What thin-bundle's build and fetch share: the hosts, compiled without them, and their downloads.
 */
#ifndef THINCTL_BUNDLE_BUILD_PLAN_H
#define THINCTL_BUNDLE_BUILD_PLAN_H

#include "base/arena.h"
#include "base/err.h"
#include "cli/config/config.h"
#include "data/value.h"
#include "fleet/roster/roster.h"
#include "sls/files/roots.h"

struct bundle_plan {
	struct arena *arena;
	const struct config *config;
	const struct value *options; /* thin-bundle's own */
	struct value *opts;
	struct inventory inventory;
	struct value *apply; /* the SLS names; none for the top file */
	struct value *hosts; /* ID: what bundle/build/pack.h gives */
	struct value *downloads; /* of all hosts, each once; see sls/plan/downloads.h */
};

int bundle_plan_make(
    struct bundle_plan *, const struct config *, const struct value *options, struct err *);

/* members.c: the files to pack, as bundle/format/tree.h wants them. `work` is an empty folder. */
struct value *bundle_members(const struct bundle_plan *, const char *work, struct err *);

/* sources.c: adds the path of each file that it downloads to `out`. */
int bundle_fetch(const struct bundle_plan *, struct buf *out, struct err *);
/* Adds the files that the downloads need, once they have proved to be there and right. */
int bundle_add_sources(const struct bundle_plan *, struct value *members, struct err *);

/* build.c: returns what describe.h shows of the new bundle. */
struct value *bundle_build(const struct bundle_plan *, struct err *);

#endif
