/* Keyed digests and encryption, so that what a review keeps tells nothing without the key. */
#ifndef THINCTL_FLEET_REVIEW_SEAL_H
#define THINCTL_FLEET_REVIEW_SEAL_H

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"

#define SEAL_KEY_SIZE 32

/* A key for one purpose, which tells nothing about `key`. */
struct str seal_subkey(struct arena *, struct str key, const char *purpose);
/* In hexadecimal. */
const char *seal_digest(struct arena *, struct str key, struct str text) NONNULL_RESULT;
/* Compresses and encrypts a value, and returns that as a text in base64. */
struct value *seal_close(struct arena *, struct str key, struct value *, struct err *);
/* Fails unless seal_close() has made this very text with this key. */
struct value *seal_open(struct arena *, struct str key, struct str sealed, struct err *);

#endif
