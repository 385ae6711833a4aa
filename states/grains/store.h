/* Changing a grain: first in a copy of its top-level value, and then in the grains file. */
#ifndef THINCTL_STATES_GRAINS_STORE_H
#define THINCTL_STATES_GRAINS_STORE_H

#include <stdbool.h>

#include "base/macros.h"
#include "data/value.h"
#include "thin/agent.h"

struct grain {
	struct task *task;
	const char *path;
	const char *delimiter;
	struct value *steps; /* the parts of the path */
	struct value *top; /* a dict that holds the top-level grain, if there is one */
	struct value *value; /* within `top`; NULL if there is no such grain */
	bool is_overridden; /* the roster or the configuration sets it, so the file cannot */
};

/* Finds the grain as templates see it, the master's own grains included. */
int grain_open(struct task *, const char *path, const char *delimiter, struct grain *);

/*
 * These change only `top`. Setting fails, unless it is forced, where it would lose a list, a dict
 * or a value higher up its path, such as that of `a` when setting `a:b`.
 */
int grain_set(struct grain *, struct value *, bool force);
int grain_delete(struct grain *, bool force);

/* A dict of the top-level grain's name and new value, which is None if it has been deleted. */
struct value *grain_outcome(const struct grain *) NONNULL_RESULT;
int grain_save(const struct grain *);

/* Writes top-level grains to the file, and tells the master. `destructive` lets None delete. */
int grains_store(struct task *, const struct value *grains, bool destructive);

#endif
