/*
 * Converts between UTF-8 and other encodings, which go by Python's names. The table is our own
 * because a static program cannot load iconv's modules, and the master, the agent and a bundle must
 * all give the same bytes.
 *
 * `errors` is Python's name for what to do with something that cannot be converted, such as
 * "strict", "replace" or "ignore".
 */
#ifndef THINCTL_BASE_CHARSET_H
#define THINCTL_BASE_CHARSET_H

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"

/* Fails if thinctl has no such encoding. */
int charset_check(const char *encoding, struct err *);
int charset_encode(struct arena *, struct str text, const char *encoding, const char *errors,
    struct str *out, struct err *);
int charset_decode(struct arena *, struct str bytes, const char *encoding, const char *errors,
    struct str *out, struct err *);
/*
 * Removes a byte order mark from the start of `*bytes`, if there is one. Returns the encoding of
 * what follows, which neither reads nor writes a mark: "utf8" for "utf-8-sig", and "utf16le" or
 * "utf16be" for "utf-16". Returns NULL if thinctl has no such encoding.
 */
const char *charset_skip_mark(const char *encoding, struct str *bytes, struct err *);

#endif
