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
size_t value_hash(const struct value *);

/*
 * Returns a new list of the items, in a stable order. `sort_keys`, unless it is NULL, has one value
 * for each item to compare in its place.
 */
struct value *value_sorted(struct arena *, const struct value *items, const struct value *sort_keys,
    bool reverse, struct err *);
/* A dict's keys in order, or as they are where they cannot be compared. */
struct value *value_sorted_keys(struct arena *, const struct value *dict) NONNULL_RESULT;

#endif
