/* What a rollback has done, for the operator. */
#ifndef THINCTL_THIN_UNDO_SUMMARY_H
#define THINCTL_THIN_UNDO_SUMMARY_H

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"

/*
 * From the records of a finished rollback: a dict with `text`, and with `states`, which has the
 * `enum rollback_fate` bits for each state by the key of its result.
 */
struct value *undo_summary(struct arena *, const struct value *records) NONNULL_RESULT;

#endif
