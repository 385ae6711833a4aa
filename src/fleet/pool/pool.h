/* The parent's side of the workers of one fleet_run(). Only this folder and fleet/orchestrate/
 * include it. */
#ifndef THINCTL_FLEET_POOL_POOL_H
#define THINCTL_FLEET_POOL_POOL_H

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/arena.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/job/result.h"
#include "fleet/pool/fleet.h"
#include "fleet/roster/host_settings.h"
#include "wire/frame.h"
#include "wire/stream.h"

/* How many orchestrations that steps have ordered may run at once. */
#define POOL_NESTED_MAX 32

/* What one worker does. */
struct assignment {
	const struct job *job;
	const struct roster_host *host;
	struct survey *survey; /* NULL for one of the hosts that fleet_run() was given */
	const struct waiting_worker *dismissed; /* if set, it has no job and only logs out */
	struct turn *turn; /* if set, it works for a step of an orchestration */
};

/* A worker's mine.get. The counts are of the roster's hosts, from the first. */
struct mine_wait {
	struct mine_query *query; /* NULL if the worker is not waiting for one */
	size_t examined;
	size_t settled;
};

/* A worker that is running. */
struct slot {
	struct assignment work;
	pid_t pid;
	int socket;
	struct stream stream;
	struct arena *arena; /* of its latest message */
	struct job_result result; /* its value is NULL until it has arrived */
	bool waits; /* it has given its result, and asks for a further job */
	struct value *trial; /* the prompt of a shared secret that it waits to try */
	struct mine_wait mine;
};

/* A worker between two jobs. */
struct waiting_worker {
	const char *id;
	struct slot slot;
	bool is_dismissed; /* it takes no further job */
	bool may_be_lost; /* all its steps are done, and it has nothing to wipe */
	bool is_replaced; /* it has lost its session, and its host has got a new worker */
};

struct pool {
	struct arena *arena;
	struct fleet *fleet;
	struct audience audience;
	struct job job;
	struct roster hosts;
	struct job_result *results;
	struct arena *results_arena;

	size_t max_procs; /* for hosts or steps, and again for surveys */
	size_t max_sessions; /* for running and waiting workers together, if they are to be kept */
	struct slot *slots;
	struct pollfd *fds;
	size_t active;
	size_t surveying; /* of those */
	enum stop ordered; /* what the workers have been told */
	bool has_work_left; /* so the next poll() must not wait */
};

/* How the pool reaches fleet/orchestrate/, which starts the workers of steps in it. */
struct conducting {
	void *context;
	void (*take_question)(void *context, struct pool *, struct slot *, struct value *question);
	void (*take_progress)(void *context, const struct turn *, const struct state_event *);
	void (*take_result)(void *context, struct turn *, struct job_result);
	/* Called after each wait. */
	void (*advance)(void *context, struct pool *);
};

/* pool.c. A worker that cannot be started gives its host a failed result. */
void pool_start(struct pool *, struct assignment);
/* Waits for the first event or the deadline, and deals with all that has happened. */
void pool_wait(struct pool *, int64_t deadline);
void pool_fail(struct pool *, struct assignment, enum host_outcome, const char *reason);
bool pool_is_working_on(const struct pool *, const char *id);
/* Answers a worker's question. `answer` is NULL for an error. */
void pool_reply(struct slot *, struct value *answer, const char *error);

/* questions.c */
void questions_take(struct pool *, struct slot *, struct value *question);
/* A worker that ends in the middle of a trial lets the next one try. */
void questions_release(struct pool *, pid_t);
/* Lets the workers that wait for a trial go ahead, as far as that is possible. */
void questions_advance(struct pool *);

/* surveys.c */
void surveys_take_query(struct pool *, struct slot *, struct value *question);
void surveys_take_result(struct pool *, struct survey *, struct job_result);
/* The host has changed, so a later query is to ask it anew. */
void surveys_expire(struct pool *, const char *id);
/* Matches for a few milliseconds, starts surveys, and answers the queries that are settled. */
void surveys_advance(struct pool *);

/* waiting.c. The fleet takes over the slot's process, socket and stream. */
void waiting_add(struct fleet *, const struct slot *);
/* Gives the job to the host's waiting worker, and hands that back. False if there is none. */
bool waiting_take(struct fleet *, struct assignment, struct slot *);
void waiting_warn_of_loss(const char *id);
/* Tells all that no further job comes. They log out by themselves. */
void waiting_dismiss(struct fleet *);
/* Takes what a dismissed worker has said about its clean-up. */
void waiting_take_end(struct fleet *, const struct waiting_worker *, struct job_result);

#endif
