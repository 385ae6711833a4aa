/*
 * The state runs of one user on one machine take turns, whatever host ID each gives the machine.
 * The lock is a listening socket that is named after the user. Whoever finds it taken connects and
 * sends its run's ID. The holder answers with a description of itself. To a session of its own run
 * it also passes the socket, so that both hold the lock until the last of them ends.
 */
#ifndef THINCTL_THIN_JANITOR_RUN_LOCK_H
#define THINCTL_THIN_JANITOR_RUN_LOCK_H

#include <stdint.h>

#include "base/arena.h"
#include "wire/options.h"

struct run_lock {
	const char *name;
	const struct options *options;
	int fd; /* -1 unless it is held */
	int64_t taken;
	int asking; /* the connection to a holder that has not answered yet, or -1 */
	int64_t mute_since; /* since when its holder has not accepted or answered; 0 if it has */
};

enum lock_outcome {
	LOCK_TAKEN,
	LOCK_BUSY, /* `*holder` says by whom, or is NULL for the moment */
	LOCK_USURPED, /* by something that is not this user's thinctl; `*holder` says what */
};

struct run_lock run_lock_new(struct arena *, const struct options *);
/* Waits only briefly, for the holder's answer. The description is in the given arena. */
enum lock_outcome run_lock_try(struct run_lock *, struct arena *, const char **holder);
/* For when `fd` is readable. */
void run_lock_answer(const struct run_lock *);

#endif
