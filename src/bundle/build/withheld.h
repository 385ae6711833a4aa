/* A file root is often the checkout itself, with the pillar, the keys and the last bundle in it. */
#ifndef THINCTL_BUNDLE_BUILD_WITHHELD_H
#define THINCTL_BUNDLE_BUILD_WITHHELD_H

#include <stdbool.h>

#include "base/macros.h"
#include "bundle/build/plan.h"
#include "data/value.h"

/* A list of the real paths, of files and folders, that the settings show to be such. */
struct value *withheld_paths(const struct bundle_plan *, const char *work) NONNULL_RESULT;
/* Whether a file's contents show it: another bundle, or a key from keygen. Other keys get a
 * warning. */
bool withheld_by_contents(const struct bundle_plan *, const char *place);
bool withheld_is_private_key(const char *place);

#endif
