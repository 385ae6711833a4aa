/* Finds states that wait for each other, before any of them runs. */
#ifndef THINCTL_SLS_COMPILE_CYCLES_H
#define THINCTL_SLS_COMPILE_CYCLES_H

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"
#include "sls/compile/high.h"

/* `entries` is what requisites_resolve() has filled in. Returns a line for each cycle. */
struct value *cycles_find(
    struct arena *, const struct lows *, const struct value *entries) NONNULL_RESULT;

#endif
