/*
 * Equality, order and hashing, by Python's rules: 1, 1.0 and True are equal; [1] and (1,) are not.
 */
#ifndef THINCTL_DATA_COMPARE_H
#define THINCTL_DATA_COMPARE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"

/* The order of two numbers when one is NaN. */
#define VALUE_UNORDERED 2

/* NULL equals only NULL. */
bool value_equal(const struct value *, const struct value *);
/* Sets `*order` to -1, 0, 1 or VALUE_UNORDERED. Values that have no order are an error. */
int value_compare(const struct value *, const struct value *, int *order, struct err *);

bool value_hashable(const struct value *);
/* Equal values have the same hash, even those that a template may not use as keys. */
size_t value_hash(const struct value *);

/*
 * Returns the items as a new list, sorted stably. `sort_keys` is NULL, or has one value for each
 * item, and those values are compared instead of the items.
 */
struct value *value_sorted(struct arena *, const struct value *items, const struct value *sort_keys,
    bool reverse, struct err *);
/* A dict's keys, sorted. If they cannot be compared, they keep the dict's order. */
struct value *value_sorted_keys(struct arena *, const struct value *dict) NONNULL_RESULT;

#endif
