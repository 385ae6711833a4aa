/* A job is one command for a set of hosts. This describes it; fleet/pool/fleet.h runs it. */
#ifndef THINCTL_FLEET_JOB_JOB_H
#define THINCTL_FLEET_JOB_JOB_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"
#include "fleet/review/review.h"
#include "fleet/roster/host_settings.h"
#include "fleet/roster/roster.h"
#include "fleet/session/thin.h"
#include "sls/host/host.h"
#include "wire/options.h"

/* The expression that selects hosts. */
struct target {
	const char *matcher; /* one of those in sls/host/match.h */
	struct value *expression;
	const char *delimiter;
};

enum job_kind {
	JOB_CALL, /* call the function, and wait for its result */
	JOB_DETACH, /* start the function, and leave it running on the host */
	JOB_RAW, /* run a shell command, without the agent */
	JOB_SELECT, /* only find out whether the target selects the host */
	JOB_SURVEY, /* run the mine functions in `positional`, for another host's mine.get */
	JOB_ON_MASTER, /* work something out for the host, without logging in */
};

/* What mine.get does about hosts that cannot be reached. */
struct mine_policy {
	double stale; /* seconds for which a last answer may stand in; 0 for never */
	struct value *skipped; /* a set of IDs, or NULL */
	const char *roster; /* tells this roster's hosts from another's */
};

struct job;

struct job_task {
	/* Returns the result, or None if the job's target does not select the host. */
	struct value *(*run)(
	    struct sls_host *, const struct job *, const struct roster_host *, struct err *);
	struct value *input;
};

struct job {
	enum job_kind kind;
	const char *function; /* for the kinds that call none, how messages name the job */
	struct value *positional;
	struct value *keywords;
	union {
		const struct value *detach_order; /* JOB_DETACH: see sls/host/detach.h */
		const char *command; /* JOB_RAW */
		bool all_mine_functions; /* JOB_SURVEY: also run all others that the host has */
		struct job_task task; /* JOB_ON_MASTER */
	};

	const struct inventory *inventory;
	const char *roster_kind; /* NULL with --local */
	struct target target; /* a worker matches it if the roster has left that undecided */
	struct mine_policy mine;

	struct value *opts; /* the settings that templates see */
	struct value *grains; /* from the configuration; may be NULL */
	struct value *revision_opts; /* for state.diff: `opts` with the revision's roots; or NULL */
	bool stays_away; /* --offline: it logs in nowhere */
	struct value *given_grains; /* what --grains holds, or NULL */
	const char *kept_dir; /* see kept.h; NULL if nothing is kept */
	struct sls_offline offline;
	const char *packages; /* a bundle's folder of packages, or NULL */

	const struct thins *thins;
	bool wipe;
	bool random_dir;
	bool test;
	bool keeps_session; /* afterwards the worker waits for a further job; see fleet.h */
	bool orchestrates; /* it runs on the master, and may order steps; see orders.h */
	bool is_step; /* it is part of an orchestration, and not the master's */
	struct value
	    *secrets; /* a list of what that knows to be secret in the arguments, or NULL */
	bool rollback;
	double guard_timeout; /* 0 without --guard */
	bool reboot_if_needed;
	double reboot_timeout;
	/* Unless it is 0, the login waits this long for another boot than the fleet's `last_boot`.
	 */
	double await_boot;
	const char *last_boot;
	bool stream; /* pass on commands' output as it comes */
	bool is_unwatched; /* the parent has no use for news of each state, only for the result */
	struct review_terms review;
	bool force_pre_flight;
	enum lock_mode lock;
	double queue_timeout;
	const char *deploy_key; /* a public key to authorize on every host, or NULL */
	const char *run_id; /* fleet_run() sets it */
};

/* The one place where an options package is made. */
struct options job_options(struct arena *, const struct job *, const struct roster_host *);
/* A host as the roster describes it, before its agent has said anything. */
struct sls_host *job_describe_host(struct arena *, const struct job *, const struct roster_host *);

/*
 * A further JOB_CALL, JOB_SELECT or JOB_SURVEY, on its way to another process. It has what differs
 * between an orchestration's steps. All else is as in the job that the receiver `began` with.
 */
struct value *job_encode_next(struct arena *, const struct job *) NONNULL_RESULT;
struct job job_decode_next(const struct job *began, const struct value *body);

#endif
