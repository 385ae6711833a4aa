/*
 * The modes of the files in a bundle. They come from the umask of whoever checked the tree out, so
 * a bundle keeps them only if its states can see them. Other bundles do not depend on the umask.
 */
#ifndef THINCTL_BUNDLE_BUILD_MODES_H
#define THINCTL_BUNDLE_BUILD_MODES_H

#include <stdbool.h>

#include "base/err.h"
#include "bundle/build/plan.h"
#include "data/value.h"

/* Gives each of the members that is a file in the roots its `mode`. */
int bundle_set_modes(const struct bundle_plan *, struct value *members, struct err *);

#endif
