/* Chooses the files that go into a bundle. */
#ifndef THINCTL_BUNDLE_BUILD_MEMBERS_H
#define THINCTL_BUNDLE_BUILD_MEMBERS_H

#include "base/err.h"
#include "bundle/build/plan.h"
#include "data/value.h"

/* Returns them as tree_pack() takes them. `work` is an empty temporary directory. */
struct value *bundle_members(const struct bundle_plan *, const char *work, struct err *);

#endif
