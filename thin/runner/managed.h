/* Which paths a state of the plan manages, for the `clean` of a state that requires it. */
#ifndef THINCTL_THIN_RUNNER_MANAGED_H
#define THINCTL_THIN_RUNNER_MANAGED_H

#include <stdbool.h>

#include "base/arena.h"
#include "data/value.h"
#include "thin/runner/plan.h"

/* The lists hold what the state gave, so a path may be relative, or start with "~". */
struct managed_paths {
	struct value *named; /* by `creates`, and by arguments with ROLE_MANAGED_PATH */
	struct value *noted; /* with state_note_managed(), and the state's name */
	bool has_source; /* it copies or unpacks a source */
};

/*
 * If the state's function has not run in this process, because the state was skipped or ran in
 * parallel, it gets a dry run now. Nothing of that is reported.
 */
struct managed_paths managed_paths_of(struct plan *, const struct step *, struct arena *);

#endif
