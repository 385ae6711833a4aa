/* Takes the secrets that base/secret.h knows of out of a result, before it is shown or stored. */
#ifndef THINCTL_DATA_MASK_H
#define THINCTL_DATA_MASK_H

#include "base/arena.h"
#include "base/macros.h"
#include "base/secret.h"
#include "base/str.h"
#include "data/value.h"

/* The last line of a diff that is too long. What is missing may be a secret. */
#define MASK_DIFF_CUT_SHORT "[the rest of the diff is left out]\n"

/*
 * A deep copy in which secrets are masked, and so are the values that they replace: the removed
 * lines of a diff, and `old` beside `new` or `before` beside `after`. The keys that make up a
 * state's result stay as they are, and keys that differed still differ.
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
/* Whether there is a secret anywhere in it, keys included. */
bool value_holds_secret(struct arena *, const struct value *);
/* Adds the secrets in `text` to a set, as bytes, for another process that must mask them. */
void mask_collect_secrets(struct arena *, struct value *set, struct str text);

#endif
