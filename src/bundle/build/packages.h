/* The folder of --packages, whose .deb or .rpm files become a repository in the bundle. */
#ifndef THINCTL_BUNDLE_BUILD_PACKAGES_H
#define THINCTL_BUNDLE_BUILD_PACKAGES_H

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"

/* `work` is a temporary directory for the index. */
int bundle_add_packages(
    struct arena *, const char *dir, const char *work, struct value *members, struct err *);

#endif
