/* One command, for any number of hosts. */
#ifndef THINCTL_FLEET_JOB_H
#define THINCTL_FLEET_JOB_H

#include <stdbool.h>

#include "base/arena.h"
#include "bundle/thin.h"
#include "data/value.h"
#include "fleet/host_settings.h"
#include "fleet/worker.h"
#include "wire/options.h"

struct job {
	const char *function;
	struct value *positional;
	struct value *keywords;
	const char *raw_command; /* in place of those three */
	struct value *opts; /* the settings that templates see */
	struct value *grains; /* from the configuration; may be NULL */
	const struct thins *thins;
	bool wipe;
	bool random_dir;
	bool test;
	bool force_pre_flight;
	enum lock_mode lock;
	double queue_timeout;
	const char *deploy_key; /* a public key for every host, or NULL */
};

enum host_outcome {
	HOST_SUCCEEDED,
	HOST_FAILED,
	HOST_BUSY, /* another run holds it */
	HOST_UNREACHABLE, /* the job never started there */
	HOST_LOST, /* the job may have started, and its result is not complete */
	HOST_SKIPPED, /* the run ended before its turn */
	HOST_OUTCOME_COUNT,
};

struct job_result {
	struct value *value;
	enum host_outcome outcome;
	bool changed; /* or would have, in a dry run */
};

/* The one place where an options package is made. */
struct options job_options(struct arena *, const struct job *, const struct roster_host *);
/* Runs the job on a host, to the end of its session. */
struct job_result job_run(
    struct arena *, struct worker *, const struct job *, const struct roster_host *);
/* The result of a host that gave none, in salt-ssh's form. */
struct job_result job_failure(struct arena *, enum host_outcome, const char *reason);

#endif
