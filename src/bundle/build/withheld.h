/*
 * The files that a bundle must not hold. A file root is often the whole checkout, with the pillar,
 * the keys and the last bundle in it.
 */
#ifndef THINCTL_BUNDLE_BUILD_WITHHELD_H
#define THINCTL_BUNDLE_BUILD_WITHHELD_H

#include <stdbool.h>

#include "base/macros.h"
#include "bundle/build/plan.h"
#include "data/value.h"

/* The real path, but for one in a checkout of --revision, its counterpart in the work tree. */
const char *withheld_name_of(const struct bundle_plan *, const char *path) NONNULL_RESULT;
/* A list of such names, for the files and folders that the settings and options name. */
struct value *withheld_paths(const struct bundle_plan *, const char *work) NONNULL_RESULT;
/* Real paths for the roots from gitfs, where only a git pillar can be among the files. */
struct value *withheld_from_git(const struct bundle_plan *) NONNULL_RESULT;
/* Whether the file is another bundle, or a key from keygen. Any other key gets a warning. */
bool withheld_by_contents(const struct bundle_plan *, const char *file);
bool withheld_is_private_key(const char *file);

#endif
