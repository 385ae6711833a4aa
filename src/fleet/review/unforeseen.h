/* Where a real run may do more than its dry run says, or something else. */
#ifndef THINCTL_FLEET_REVIEW_UNFORESEEN_H
#define THINCTL_FLEET_REVIEW_UNFORESEEN_H

#include <stdbool.h>

#include "base/arena.h"
#include "data/value.h"

/* Whether a state has a template that could not be rendered ahead. `state` is its snapshot. */
bool unforeseen_renders_late(struct arena *, const struct value *entry, const struct value *state);
/* Adds a warning to each such state among the `results` of a dry run of the plan. */
void unforeseen_mark(
    struct arena *, const struct value *plan, const struct value *snapshot, struct value *results);

#endif
