/*
 * Runs jobs on many hosts, each host in a worker process of its own. One run may consist of several
 * jobs, such as one that selects hosts and then one for each wave.
 *
 * After a job with `keeps_session`, a host's worker waits, and does the next job for that host in
 * the same login. It does not count against `max_procs` meanwhile. A host whose login was lost, or
 * could not be kept for lack of descriptors, is logged in to anew.
 */
#ifndef THINCTL_FLEET_POOL_FLEET_H
#define THINCTL_FLEET_POOL_FLEET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/job/result.h"
#include "fleet/pool/interrupt.h"
#include "fleet/roster/host_settings.h"
#include "fleet/roster/roster.h"

/* Gets each host's result whole, its evidence too, ahead of the audience's finished(). */
struct collector {
	void (*keep)(void *context, const struct roster_host *, struct job_result);
	void *context;
};

/* Follows a job while it runs. Any function may be NULL, and no argument outlives its call. */
struct audience {
	void *context;
	void (*started)(void *context, const struct roster_host *);
	void (*progressed)(void *context, const struct roster_host *, const struct state_event *);
	/*
	 * Gets a result ahead of finished(), while the host still has its copy. Returns whether it
	 * is safely stored, so that the host may remove that.
	 */
	bool (*deliver)(void *context, const struct roster_host *, struct job_result);
	/* Called once for every host. */
	void (*finished)(void *context, const struct roster_host *, struct job_result);
	/* Called before each wait. Returns when it wants to be called again at the latest. */
	int64_t (*idle)(void *context);
	/* `question` is a QUESTION_OPERATOR of fleet/session/worker.h. */
	const char *(*ask)(
	    void *context, const struct roster_host *, const struct value *question, struct err *);
	struct collector collector;
	/* fleet_run() is to return None for each value, so that memory goes back with each host. */
	bool drops_values;
};

/* What the jobs of one run share. They must all have the same inventory. */
struct fleet {
	size_t max_procs;
	size_t
	    max_failures; /* once `failures` reaches this, no other host starts; 0 for no limit */
	size_t failures; /* hosts that have failed, or were busy, unreachable or lost */
	const char *halt; /* why no other host is to start, or NULL */

	struct arena *arena;
	struct interrupt *interrupt;
	const char *run_id;
	struct value *trials; /* see questions.c */
	struct value *boots; /* by ID: the `boot` of each host's latest result */
	struct surveys *surveys; /* NULL until the first mine.get */
	const struct conducting *conducting; /* NULL unless the run is an orchestration */
	struct waiting_worker *waiting;
	size_t waiting_count;
	size_t waiting_capacity;
	bool has_failed_release; /* a waiting worker's host did not confirm its clean-up */
	bool has_warned_of_descriptors;
	bool has_warned_of_logins;
};

/* A process has one at a time. */
struct fleet *fleet_new(size_t max_procs, struct interrupt *) NONNULL_RESULT;
void fleet_free(struct fleet *);

/*
 * Returns a result for each host, in their order and in the arena. By then every worker has ended
 * or waits, and the process has the signal settings that it had before. The audience may be NULL.
 */
struct job_result *fleet_run(struct arena *, struct fleet *, const struct job *,
    struct roster hosts, const struct audience *);
/*
 * Ends the waiting workers' sessions, and waits for their hosts to clean up. Returns whether all
 * did, and logs why not. It must follow a run's last job if any had `keeps_session`.
 */
bool fleet_release(struct fleet *, const struct audience *);
/* Waits between two jobs. It returns early if no further host is going to start. */
void fleet_pause(struct fleet *, double seconds, const struct audience *);

#endif
