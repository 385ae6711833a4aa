/* Finds which state of one snapshot is which of another, and which have changed their place. */
#ifndef THINCTL_SLS_SNAPSHOT_PAIRS_H
#define THINCTL_SLS_SNAPSHOT_PAIRS_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "data/value.h"

struct pairs {
	size_t *old_of; /* for each new state, the number of the old one, or CONTAINER_NOT_FOUND */
	bool *has_moved; /* for each new state; as few as explain the new order */
	bool *is_kept; /* for each old state */
};

struct pairs pairs_find(struct arena *, const struct value *old, const struct value *new);

#endif
