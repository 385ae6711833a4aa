/* Values without the secrets that base/secret.h knows of. */
#ifndef THINCTL_DATA_MASK_H
#define THINCTL_DATA_MASK_H

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"

/*
 * A deep copy. In a `diff` that holds a secret the removed lines are masked too, since they tend to
 * hold the one that it replaces.
 */
struct value *value_mask(struct arena *, struct value *) NONNULL_RESULT;

#endif
