/* Running a bundle: thinctl --local, on the tree and the pillar that it holds. */
#ifndef THINCTL_CLI_BUNDLE_APPLY_H
#define THINCTL_CLI_BUNDLE_APPLY_H

#include "base/arena.h"
#include "base/err.h"
#include "bundle/open.h"

/*
 * `argv` has the user's words, after one that does not count.
 * Returns the exit status, or -1 for a refusal. It leaves the thin directory to the caller.
 */
int bundle_apply(struct arena *, const struct bundle_launch *, char **argv, struct err *);

#endif
