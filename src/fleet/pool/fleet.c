#include <signal.h>
#include <sys/resource.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/pulse.h"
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

/* Where a run stands among its hosts. */
struct schedule {
	size_t next;
	size_t wave_end;
	int64_t next_wave_at; /* 0 while a wave is running */
};

/* Also the pulse, so that a reader who stalls the output cannot hold a signal up. */
static int
pass_on_interrupt(void *context, struct err *e)
{
	struct pool *pool = context;
	struct interrupt *interrupt = pool->fanout->interrupt;

	if (interrupt_poll(interrupt) > pool->ordered) {
		struct arena *ar = arena_new();
		struct value *order = dict_new(ar);

		pool->ordered = interrupt->stop;
		dict_set_int(order, "how", interrupt->stop);
		dict_set_text(order, "reason", interrupt->reason);
		for (size_t i = 0; i < pool->active; i++)
			stream_send(&pool->slots[i].stream, MESSAGE_STOP, order, e);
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
	if (was_calm && pool->ordered == STOP_GENTLY && pool->active > 0)
		log_warning("letting the running states finish; Ctrl-C again ends them now");
}

/* Why no further host is to start, or NULL. */
static const char *
reason_to_skip(const struct pool *pool)
{
	if (pool->ordered != STOP_NONE)
		return pool->fanout->interrupt->reason;
	return pool->fanout->max_failures > 0 && pool->failures >= pool->fanout->max_failures ?
	    "--max-failures was reached" :
	    NULL;
}

/* Takes one step: skips or starts a host, or waits for something to change. */
static void
advance(struct pool *pool, struct schedule *s)
{
	const struct fanout *fanout = pool->fanout;
	size_t running = pool->active - pool->surveying;
	bool more = s->next < fanout->roster.len;

	if (more && reason_to_skip(pool) != NULL) {
		pool_fail(pool, &fanout->roster.hosts[s->next++], NULL, HOST_SKIPPED,
		    str_printf(pool->arena, "not started: %s", reason_to_skip(pool)));
	} else if (more && s->next < s->wave_end && running < fanout->max_procs) {
		pool_start(pool, &fanout->roster.hosts[s->next++], NULL);
	} else if (!more || running > 0) {
		pool_wait(pool, CLOCK_NEVER);
	} else if (s->next_wave_at == 0) {
		s->next_wave_at = clock_microseconds() + (int64_t)(fanout->batch_wait * 1e6);
	} else if (clock_microseconds() < s->next_wave_at) {
		pool_wait(pool, s->next_wave_at);
	} else {
		*s = (struct schedule){ s->next, s->next + fanout->batch_size, 0 };
	}
}

/* A survey for mine.get takes a worker beside the host that waits for it. */
static size_t
fit_descriptors(size_t wanted, size_t hosts)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur >= OWN_DESCRIPTORS + 4 * wanted)
		return wanted;
	/* poll() takes no more entries than that either, and each worker has two. */
	size_t possible = limit.rlim_cur > OWN_DESCRIPTORS + 4 ?
	    (size_t)(limit.rlim_cur - OWN_DESCRIPTORS) / 4 :
	    1;

	if (possible < hosts)
		log_warning("ulimit -n is %ju, so only %zu hosts run at once",
		    (uintmax_t)limit.rlim_cur, possible);
	return possible;
}

void
fanout_run(const struct fanout *given)
{
	struct fanout fanout = *given;
	struct arena *ar = arena_new();
	struct schedule schedule = { .wave_end = fanout.batch_size > 0 ? fanout.batch_size :
									 fanout.roster.len };

	fanout.max_procs = fit_descriptors(
	    MIN_OF(fanout.max_procs, fanout.job->inventory->entries->len), fanout.roster.len);
	struct pool pool = { .arena = ar,
		.fanout = &fanout,
		.failures = fanout.failures,
		.slots = arena_array(ar, 2 * fanout.max_procs, sizeof(*pool.slots)),
		.fds = arena_array(ar, 2 * fanout.max_procs * STREAM_FDS + 1, sizeof(*pool.fds)),
		.trials = dict_new(ar),
		.surveys = dict_new(ar),
		.orders = list_new(ar) };

	pulse_set(pass_on_interrupt, &pool);
	while (schedule.next < fanout.roster.len || pool.active > 0) {
		heed_interrupt(&pool);
		advance(&pool, &schedule);
	}
	pulse_set(NULL, NULL);
	arena_free(ar);
}
