#include <limits.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/memo.h"
#include "base/pulse.h"
#include "base/random.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/pool/fleet.h"
#include "fleet/pool/interrupt.h"
#include "fleet/pool/pool.h"
#include "wire/frame.h"
#include "wire/stream.h"

/* What thinctl has open besides one socket for each worker. */
#define OWN_DESCRIPTORS 16
#define RUN_ID_BYTES 8

struct fleet *
fleet_new(size_t max_procs, struct interrupt *interrupt)
{
	struct arena *ar = arena_new();
	struct fleet *fleet = ARENA_NEW(ar, struct fleet);

	*fleet = (struct fleet){ .max_procs = max_procs,
		.arena = ar,
		.interrupt = interrupt,
		.run_id = random_hex(ar, RUN_ID_BYTES),
		.boots = dict_new(ar),
		.trials = dict_new(ar) };
	memo_share();
	return fleet;
}

void
fleet_free(struct fleet *fleet)
{
	memo_release();
	arena_free(fleet->arena);
}

/* This is the pulse hook too, so that a reader who stalls the output cannot delay a signal. */
static int
pass_on_interrupt(void *context, struct err *e)
{
	struct pool *pool = context;
	struct interrupt *interrupt = pool->fleet->interrupt;

	if (interrupt_poll(interrupt) > pool->ordered) {
		struct arena *ar = arena_new();
		struct value *order = dict_new(ar);

		pool->ordered = interrupt->stop;
		dict_set_int(order, "how", interrupt->stop);
		dict_set_text(order, "reason", interrupt->reason);
		for (size_t i = 0; i < pool->active; i++)
			stream_send(&pool->slots[i].stream, MESSAGE_STOP, order, e);
		waiting_dismiss(pool->fleet);
		arena_free(ar);
	}
	return interrupt_is_overdue(interrupt) ? err_set(e, "%s", interrupt->reason) : 0;
}

static void
heed_interrupt(struct pool *pool)
{
	bool was_calm = pool->ordered == STOP_NONE;
	struct err ignored;

	if (pass_on_interrupt(pool, &ignored) < 0)
		for (size_t i = 0; i < pool->active; i++)
			kill(pool->slots[i].pid, SIGKILL);
	if (was_calm && pool->ordered == STOP_GENTLY && pool->active > 0 && pool->hosts.len > 0)
		log_warning("letting the running states finish; Ctrl-C again ends them now");
}

/* Why no further host is to start, or NULL. */
static const char *
reason_to_skip(const struct fleet *fleet)
{
	if (fleet->interrupt->stop != STOP_NONE)
		return fleet->interrupt->reason;
	if (fleet->max_failures > 0 && fleet->failures >= fleet->max_failures)
		return "--max-failures was reached";
	return fleet->halt;
}

static size_t
descriptor_limit(void)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_NOFILE, &limit) < 0 ? INT_MAX :
						      (size_t)MIN_OF(limit.rlim_cur, INT_MAX);
}

/*
 * poll() takes no more entries than the limit on descriptors. Each worker needs two, and each host
 * may wait for the worker of a survey.
 */
static size_t
fit_descriptors(struct fleet *fleet, size_t wanted, size_t hosts)
{
	size_t limit = descriptor_limit();

	if (limit >= OWN_DESCRIPTORS + 4 * wanted)
		return wanted;
	size_t possible = limit > OWN_DESCRIPTORS + 4 ? (limit - OWN_DESCRIPTORS) / 4 : 1;

	if (possible < hosts && !fleet->has_warned_of_descriptors)
		log_warning("ulimit -n is %zu, so only %zu hosts run at once", limit, possible);
	fleet->has_warned_of_descriptors |= possible < hosts;
	return possible;
}

/* The waiting workers must leave descriptors for a full pool of others, and for their surveys. */
static size_t
fit_sessions(const struct pool *pool)
{
	size_t limit = descriptor_limit();
	size_t reserved = OWN_DESCRIPTORS + 2 * pool->max_procs;

	return limit > reserved ? limit - reserved : 0;
}

static void
open_pool(struct pool *pool, struct fleet *fleet, size_t max_procs, const struct audience *audience)
{
	struct arena *ar = arena_new();
	size_t slots = 2 * max_procs + 1 + POOL_NESTED_MAX;

	*pool = (struct pool){ .arena = ar,
		.fleet = fleet,
		.audience = audience != NULL ? *audience : (struct audience){ 0 },
		.max_procs = max_procs,
		.slots = arena_array(ar, slots, sizeof(*pool->slots)),
		.fds = arena_array(ar, slots * STREAM_FDS + 1, sizeof(*pool->fds)) };
	pulse_set(pass_on_interrupt, pool);
}

static void
close_pool(struct pool *pool)
{
	pulse_set(NULL, NULL);
	arena_free(pool->arena);
}

/* Takes one step: skips or starts the next host, or waits for something to change. */
static void
advance(struct pool *pool, size_t *next)
{
	const char *skip = reason_to_skip(pool->fleet);

	if (*next == pool->hosts.len ||
	    (skip == NULL && pool->active - pool->surveying >= pool->max_procs)) {
		pool_wait(pool, CLOCK_NEVER);
		return;
	}
	struct assignment work = { .job = &pool->job, .host = &pool->hosts.hosts[(*next)++] };

	if (skip != NULL)
		pool_fail(
		    pool, work, HOST_SKIPPED, str_printf(pool->arena, "not started: %s", skip));
	else
		pool_start(pool, work);
}

struct job_result *
fleet_run(struct arena *ar, struct fleet *fleet, const struct job *job, struct roster hosts,
    const struct audience *audience)
{
	size_t wanted = MIN_OF(fleet->max_procs, MAX_OF(job->inventory->entries->len, 1));
	struct job_result *results = arena_array(ar, hosts.len, sizeof(*results));
	struct pool pool;

	open_pool(&pool, fleet,
	    fit_descriptors(fleet, wanted, job->orchestrates ? wanted : hosts.len), audience);
	pool.job = *job;
	pool.job.run_id = fleet->run_id;
	pool.hosts = hosts;
	pool.max_sessions = fit_sessions(&pool);
	pool.results = results;
	pool.results_arena = ar;
	for (size_t next = 0; next < hosts.len || pool.active > 0;) {
		heed_interrupt(&pool);
		advance(&pool, &next);
	}
	close_pool(&pool);
	return results;
}

bool
fleet_release(struct fleet *fleet, const struct audience *audience)
{
	size_t wanted = MIN_OF(fleet->max_procs, fleet->waiting_count);
	struct pool pool;

	waiting_dismiss(fleet);
	open_pool(&pool, fleet, fit_descriptors(fleet, wanted, 0), audience);
	while (fleet->waiting_count > 0 || pool.active > 0) {
		while (fleet->waiting_count > 0 && pool.active < pool.max_procs) {
			const struct waiting_worker *worker =
			    &fleet->waiting[--fleet->waiting_count];

			pool.slots[pool.active] = worker->slot;
			pool.slots[pool.active++].work.dismissed = worker;
			/* It has not heard of a stop yet. */
			pool.ordered = STOP_NONE;
		}
		heed_interrupt(&pool);
		pool_wait(&pool, CLOCK_NEVER);
	}
	close_pool(&pool);
	return !fleet->has_failed_release;
}

void
fleet_pause(struct fleet *fleet, double seconds, const struct audience *audience)
{
	int64_t deadline = clock_deadline(seconds);
	struct pool pool;

	open_pool(&pool, fleet, 0, audience);
	while (seconds > 0 && clock_microseconds() < deadline && reason_to_skip(fleet) == NULL) {
		pool_wait(&pool, deadline);
		heed_interrupt(&pool);
	}
	close_pool(&pool);
}
