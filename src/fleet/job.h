/* One command, for any number of hosts. */
#ifndef THINCTL_FLEET_JOB_H
#define THINCTL_FLEET_JOB_H

#include <stdbool.h>

#include "base/arena.h"
#include "bundle/thin.h"
#include "data/value.h"
#include "fleet/roster.h"
#include "wire/options.h"

struct job {
	const char *function;
	struct value *positional;
	struct value *keywords;
	struct value *opts; /* the settings that templates see */
	struct value *grains; /* from the configuration; may be NULL */
	const struct thin *thin;
	bool wipe;
	bool random_dir;
	bool test;
};

/* How it went on one host. */
struct job_result {
	struct value *value;
	bool succeeded;
};

/* The one place where an options package is made. */
struct options job_options(struct arena *, const struct job *, const struct roster_host *);
/* Runs the job on a host, to the end of its session. `stop` becomes readable to cut it short. */
struct job_result job_run(struct arena *, const struct job *, const struct roster_host *, int stop);
/* The result of a host that could not be reached or was lost, in salt-ssh's form. */
struct job_result job_lost(struct arena *, const char *reason);

#endif
