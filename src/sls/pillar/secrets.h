/*
 * Plain pillar that counts as secret: a text of 8 bytes or more anywhere below a key that matches
 * the setting secret_pillar, in any letter case. Paths and numbers count only under a key that ends
 * with the match. These functions hand it to base/secret.h.
 */
#ifndef THINCTL_SLS_PILLAR_SECRETS_H
#define THINCTL_SLS_PILLAR_SECRETS_H

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"

/* The setting's default, as YAML. A bundle whose settings lack it gets this too. */
#define SECRET_PILLAR_DEFAULT "['*password*', '*passwd*', '*secret*', '*token*', '*private_key*']"

/* From now on 3 bytes are enough. For a run whose results are passed on, and must err that way. */
void pillar_count_short_secrets(void);
void pillar_note_secrets(const struct value *opts, const struct value *pillar);
/* For a pillar file that could not be loaded: looks at the lines of it that the error quotes. */
void pillar_note_quoted_secrets(const struct value *opts, struct str error);
/* The set of a dict's keys below which there is such a value, of any length. It notes none. */
struct value *pillar_secret_keys(
    struct arena *, const struct value *opts, const struct value *dict) NONNULL_RESULT;

#endif
