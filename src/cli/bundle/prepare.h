/* Turns thin-bundle's command line and settings into a compiled plan for a bundle. */
#ifndef THINCTL_CLI_BUNDLE_PREPARE_H
#define THINCTL_CLI_BUNDLE_PREPARE_H

#include "base/err.h"
#include "bundle/build/plan.h"
#include "cli/config/config.h"
#include "data/value.h"

/* `options` are thin-bundle's own. */
int prepare_bundle(
    struct bundle_plan *, const struct config *, const struct value *options, struct err *);

#endif
