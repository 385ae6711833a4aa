/* Text in other encodings than UTF-8, by Python's names. A static program has no iconv. */
#ifndef THINCTL_STATES_LIB_CHARSET_H
#define THINCTL_STATES_LIB_CHARSET_H

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"

/* `errors` is Python's way to deal with a character that the encoding lacks, such as "strict". */
int charset_encode(struct arena *, struct str text, const char *encoding, const char *errors,
    struct str *out, struct err *);

#endif
