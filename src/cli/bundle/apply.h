/* Running a bundle: thinctl --local, on the tree and the pillar that it holds. */
#ifndef THINCTL_CLI_BUNDLE_APPLY_H
#define THINCTL_CLI_BUNDLE_APPLY_H

#include "base/arena.h"
#include "base/err.h"

struct bundle_launch {
	const char *name; /* as the user has called it */
	const char *file;
	const char *run_dir; /* private, with the engine in it; see thin/janitor/thin_dir.h */
	const char *engine_digest;
	char **argv; /* the user's words, after one that does not count */
};

/* Returns the exit status, or -1 for a refusal. It leaves the thin directory to the caller. */
int bundle_apply(struct arena *, const struct bundle_launch *, struct err *);

#endif
