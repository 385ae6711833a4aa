/* One command, for any number of hosts. */
#ifndef THINCTL_FLEET_JOB_JOB_H
#define THINCTL_FLEET_JOB_JOB_H

#include <stdbool.h>

#include "base/arena.h"
#include "data/value.h"
#include "fleet/roster/host_settings.h"
#include "fleet/roster/roster.h"
#include "fleet/session/thin.h"
#include "fleet/session/worker.h"
#include "sls/host/host.h"
#include "wire/options.h"

struct target {
	const char *matcher; /* as sls/host/match.h has them */
	struct value *expression;
	const char *delimiter;
};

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
	const struct value *detach; /* with --async: the order for the agent; else NULL */
	const char *deploy_key; /* a public key for every host, or NULL */

	const struct inventory *inventory;
	const char *roster_kind; /* NULL with --local */
	struct target target; /* for the hosts that are undecided */
	bool only_select; /* find out whether the target selects the host, and no more */
	const struct value *survey; /* in place of a function: an order from mine.c */
	bool only_pack; /* work out what a bundle is to hold for the host; `positional` has the SLS
			   names */
	struct value *assumed_grains; /* for that; may be NULL */

	/* In a bundle that is being run. Otherwise NULL. */
	struct value *packed_pillar;
	bool has_peers; /* the roster had other hosts */
	const char *sources; /* the folder that stands in for all downloads */
	const char *packages; /* may be NULL there too */
};

enum host_outcome {
	HOST_SUCCEEDED,
	HOST_FAILED,
	HOST_BUSY, /* another run holds it */
	HOST_UNREACHABLE, /* the job never started there */
	HOST_LOST, /* the job may have started, and its result is not complete */
	HOST_SKIPPED, /* the run ended before its turn */
	HOST_NOT_SELECTED, /* it was asked, and does not match the target */
	HOST_OUTCOME_COUNT,
};

struct job_result {
	struct value *value;
	enum host_outcome outcome;
	bool changed; /* or would have, in a dry run */
	struct value *masked; /* the value without secrets, if that is not the value itself */
};

/* The one place where an options package is made. */
struct options job_options(struct arena *, const struct job *, const struct roster_host *);
/* Turns a copy of the run's job into one that surveys a host for mine.get. */
void job_make_survey(struct job *, const struct value *order);
/* A host as the roster has it, before its agent has said anything. */
struct sls_host *job_describe_host(struct arena *, const struct job *, const struct roster_host *);
/* Runs the job on a host, to the end of its session. */
struct job_result job_run(
    struct arena *, struct worker *, const struct job *, const struct roster_host *);
/* The result of a host that gave none, in salt-ssh's form. */
struct job_result job_failure(struct arena *, enum host_outcome, const char *reason);
/* Why a host did not succeed, for results that are no more than that. Else "". */
const char *job_reason(struct arena *, struct job_result);

#endif
