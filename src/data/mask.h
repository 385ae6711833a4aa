/* Masks the secrets registered with base/secret.h in a result, before it is shown or stored. */
#ifndef THINCTL_DATA_MASK_H
#define THINCTL_DATA_MASK_H

#include "base/arena.h"
#include "base/macros.h"
#include "base/secret.h"
#include "base/str.h"
#include "data/value.h"

/* The last line of a diff that was truncated. The omitted part may hold a secret. */
#define MASK_DIFF_CUT_SHORT "[the rest of the diff is left out]\n"

/*
 * A deep copy with secrets masked. A value that a secret replaces is probably the previous secret,
 * so it is masked too: the removed lines of a diff, `old` beside `new`, and `before` beside
 * `after`. The standard keys of a state's result are never masked, and different keys stay
 * different.
 */
struct value *value_mask(struct arena *, struct value *) NONNULL_RESULT;
/* The same with a set of the caller's own. */
struct value *value_mask_with(
    struct arena *, const struct secret_set *, struct value *) NONNULL_RESULT;
/* Returns `key`, or if the dict has that already, the key with a number such as " (2)" in it. */
struct value *mask_distinct_key(
    struct arena *, const struct value *dict, struct value *key) NONNULL_RESULT;
/* Adds each text and number in the value to a set, as secret_set_add() does. */
void mask_add_secrets(struct arena *, struct secret_set *, const struct value *, size_t shortest);
/* Whether there is a secret anywhere in the value, keys included. */
bool value_holds_secret(struct arena *, const struct value *);
/* Adds the secrets in `text` to a set, as bytes, for another process that must mask them. */
void mask_collect_secrets(struct arena *, struct value *set, struct str text);

#endif
