/* The parent's side of the workers, for fanout.c and questions.c. */
#ifndef THINCTL_FLEET_POOL_POOL_H
#define THINCTL_FLEET_POOL_POOL_H

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/arena.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/pool/fleet.h"
#include "fleet/roster/host_settings.h"
#include "wire/frame.h"
#include "wire/stream.h"

struct slot {
	const struct roster_host *host;
	const struct value
	    *survey; /* the order that it works on, if it is not one of the run's hosts */
	pid_t pid;
	int socket;
	struct stream stream;
	struct arena *arena; /* of its latest message */
	struct value *result;
	struct value *trial; /* the prompt of a shared secret that it waits to try */
	struct value *awaited; /* the key of a survey */
};

struct pool {
	struct arena *arena;
	const struct fanout *fanout;
	struct slot *slots;
	struct pollfd *fds;
	size_t active;
	size_t surveying; /* of those */
	size_t failures;
	enum stop ordered;

	struct value
	    *trials; /* prompt: the process that is trying its secret, or whether that is right */
	struct value *surveys; /* key: the reply, or None while there is none */
	struct value *orders; /* for surveys, as they came */
	size_t orders_started;
};

/* pool.c. `survey` is NULL for a host of the run. A failure to start is that host's result. */
void pool_start(struct pool *, const struct roster_host *, const struct value *survey);
/* Deals with whatever happens until the first event or the deadline. */
void pool_wait(struct pool *, int64_t deadline);
void pool_finish(
    struct pool *, const struct roster_host *, const struct value *survey, struct job_result);
void pool_fail(struct pool *, const struct roster_host *, const struct value *survey,
    enum host_outcome, const char *reason);

/* questions.c: what workers ask of the parent. */
void questions_take(struct pool *, struct slot *, struct value *question);
void questions_note_survey(struct pool *, const struct value *order, struct job_result);
/* A worker that ends without a verdict lets the next one try. */
void questions_release(struct pool *, pid_t);
/* Answers those that have become answerable, and starts the surveys that are waiting. */
void questions_advance(struct pool *);

#endif
