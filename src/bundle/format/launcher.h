/* What makes a bundle runnable: the script at its start, and an engine for each architecture. */
#ifndef THINCTL_BUNDLE_FORMAT_LAUNCHER_H
#define THINCTL_BUNDLE_FORMAT_LAUNCHER_H

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/value.h"

#define LAUNCHER_START "#!/bin/sh\n# A thinctl bundle."

/* `architectures` is a list of their names. */
int launcher_build(
    struct arena *, const struct value *architectures, struct str *launcher, struct err *);

#endif
