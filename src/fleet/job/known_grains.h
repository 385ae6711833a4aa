/* The grains of a host without a login: those that a run has kept, and those of a --grains file. */
#ifndef THINCTL_FLEET_JOB_KNOWN_GRAINS_H
#define THINCTL_FLEET_JOB_KNOWN_GRAINS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/roster/host_settings.h"
#include "sls/host/host.h"

/* Among the grains that --offline prints, this lists the names of those that are not known. */
#define UNKNOWN_GRAINS "unknown_grains"

/* Keeps what the agent has reported, without secrets. A failure costs the run nothing. */
void known_grains_keep(const struct sls_host *, const struct job *, const struct roster_host *);

/* Reads a --grains file, which is JSON or YAML. */
struct value *known_grains_read_file(struct arena *, const char *path, struct err *);

struct known_grains {
	struct value *grains;
	/* The names of those that only the host knows. NULL if that is so of all that are missing.
	 */
	struct value *unknown;
	bool is_from_file; /* in whole or in part */
	int64_t time; /* when they were kept; 0 if none were */
	int64_t oldest; /* the same for the oldest, which an earlier run may have fetched */
	const char *address; /* of the host that they were kept from */
};

int known_grains_find(struct arena *, const struct job *, const struct roster_host *,
    struct known_grains *, struct err *);
/* Gives the host those grains. From then on, whatever else it would have to tell is an unknown. */
int known_grains_assume(
    struct sls_host *, const struct job *, const struct roster_host *, struct err *);

#endif
