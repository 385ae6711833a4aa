/* Finds the names that a glob matches, without trying each. */
#ifndef THINCTL_DATA_NAME_INDEX_H
#define THINCTL_DATA_NAME_INDEX_H

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"

/*
 * The items of a sorted list of texts that equal `pattern` or match it as a glob. Only those are
 * tried that start as the pattern does before its first wildcard.
 */
struct value *name_index_match(
    struct arena *, const struct value *sorted, const char *pattern) NONNULL_RESULT;

#endif
