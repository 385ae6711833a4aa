/* The git repositories that states name, as files in the folder of downloads. */
#ifndef THINCTL_BUNDLE_BUILD_REPOSITORIES_H
#define THINCTL_BUNDLE_BUILD_REPOSITORIES_H

#include "base/buf.h"
#include "base/err.h"
#include "bundle/build/plan.h"
#include "data/value.h"

/* Gets the branches and tags that a repository has now, and adds the file's path to `out`. */
int repositories_fetch(const struct bundle_plan *, const char *url, struct buf *out, struct err *);
/*
 * The same for all that the states name. A server may be one that only the host can reach, so this
 * fails only where an earlier copy would now be out of date.
 */
int repositories_fetch_all(const struct bundle_plan *, struct buf *out, struct err *);
/* Adds those that have been fetched to the members of the tree. */
void repositories_add(const struct bundle_plan *, struct value *members);

#endif
