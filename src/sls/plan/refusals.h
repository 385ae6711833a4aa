/*
 * Finds what Salt would do with a state and thinctl cannot. That stops a host before any change.
 * It needs no host, only the compiled states.
 */
#ifndef THINCTL_SLS_PLAN_REFUSALS_H
#define THINCTL_SLS_PLAN_REFUSALS_H

#include "base/macros.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/host/host.h"

/* A list with the reason for each state, or None where thinctl can run it. */
struct value *refusals_by_state(struct sls_host *, const struct lows *) NONNULL_RESULT;
/* Makes a line "FILE:LINE: ID 'ID': REASON" of each reason in such a list. */
struct value *refusals_as_lines(
    struct arena *, const struct lows *, const struct value *reasons) NONNULL_RESULT;

#endif
