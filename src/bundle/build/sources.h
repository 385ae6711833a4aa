/* The folder of --sources, with what states download. fetch fills it, and build only reads it. */
#ifndef THINCTL_BUNDLE_BUILD_SOURCES_H
#define THINCTL_BUNDLE_BUILD_SOURCES_H

#include "base/buf.h"
#include "base/err.h"
#include "bundle/build/plan.h"
#include "data/value.h"

/* Adds the path of each file that it downloads to `out`. */
int bundle_fetch(const struct bundle_plan *, struct buf *out, struct err *);
/* Adds the downloads to a bundle's members, after checking them against their hashes. */
int bundle_add_sources(const struct bundle_plan *, struct value *members, struct err *);

#endif
