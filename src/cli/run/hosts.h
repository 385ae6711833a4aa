/* From the roster and the target to the hosts of a run. */
#ifndef THINCTL_CLI_RUN_HOSTS_H
#define THINCTL_CLI_RUN_HOSTS_H

#include <stdint.h>

#include "base/err.h"
#include "cli/config/config.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/roster/roster.h"

struct selection {
	struct inventory inventory;
	struct roster roster; /* those that match, or may */
	struct value *unknown; /* a set of the names in -L that the roster lacks */
	int64_t shard; /* K and N of --shard, or 0 */
	int64_t shards;
};

/* Reads the roster that the settings name. One that is missing and was not asked for is empty. */
int hosts_read_roster(const struct config *, struct value *opts, struct inventory *, struct err *);
/*
 * Fills in the selection, and the job's inventory and target. `only` is NULL, or a dict of the IDs
 * to keep.
 */
int hosts_select(const struct config *, struct job *, const struct value *only, struct selection *,
    struct err *);

#endif
