/* What a dry run has found to do, in a form in which two dry runs can be compared. */
#ifndef THINCTL_FLEET_REVIEW_PENDING_H
#define THINCTL_FLEET_REVIEW_PENDING_H

#include "base/arena.h"
#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"

/*
 * Describes the states of `results` that would change or fail, without times, process IDs and
 * temporary names. Secrets are masked, but count all the same, through a digest under `key`.
 */
struct value *pending_describe(
    struct arena *, struct str key, struct value *results) NONNULL_RESULT;
/* Adds lines about each state that differs between two descriptions. */
void pending_compare(struct buf *, const struct value *shown, const struct value *now);

#endif
