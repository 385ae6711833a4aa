/* Writes a bundle: encrypts its sections, signs it, and puts it in place by a rename. */
#ifndef THINCTL_BUNDLE_BUILD_BUILD_H
#define THINCTL_BUNDLE_BUILD_BUILD_H

#include "base/err.h"
#include "bundle/build/plan.h"
#include "bundle/format/keys.h"
#include "data/value.h"

/* Returns what describe_bundle() says of the new bundle. */
struct value *bundle_build(const struct bundle_plan *, passphrase_getter *, struct err *);

#endif
