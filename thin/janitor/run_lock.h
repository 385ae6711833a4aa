/*
 * State runs on one target take turns. The lock is a socket that is named by the user and the
 * target's ID, and tells whoever connects who holds it.
 */
#ifndef THINCTL_THIN_JANITOR_RUN_LOCK_H
#define THINCTL_THIN_JANITOR_RUN_LOCK_H

#include <stdint.h>

#include "base/arena.h"
#include "wire/options.h"

struct run_lock {
	struct arena *arena;
	const char *name;
	const char *own_description;
	int fd; /* -1 unless it is held */
	int64_t taken;
	int64_t mute_since; /* since when its holder has let nobody connect; 0 if it does */
};

enum lock_outcome {
	LOCK_TAKEN,
	LOCK_BUSY, /* `*holder` says by whom, or is NULL for the moment */
	LOCK_USURPED, /* by something that is not this user's thinctl; `*holder` says what */
};

struct run_lock run_lock_new(struct arena *, const struct options *);
/* Never waits for the lock. The description is in the given arena. */
enum lock_outcome run_lock_try(struct run_lock *, struct arena *, const char **holder);
/* For when `fd` is readable. */
void run_lock_answer(const struct run_lock *);

#endif
