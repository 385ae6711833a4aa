/* The declarations that `exclude` takes out of a run. */
#ifndef THINCTL_SLS_COMPILE_EXCLUDE_H
#define THINCTL_SLS_COMPILE_EXCLUDE_H

#include <stdbool.h>

#include "base/arena.h"
#include "data/value.h"
#include "sls/compile/high.h"

struct excludes {
	struct arena *arena;
	struct value *ids; /* a set */
	struct value *globs; /* a list, for SLS names */
	/* By SLS name: those that are named, and those asked about so far. */
	struct value *verdicts;
};

struct excludes exclude_read(const struct high *);
/* Whether a declaration is excluded by its SLS, or by its `id` unless that is NULL. */
bool exclude_covers(const struct excludes *, const struct value *id, const struct value *body);

#endif
