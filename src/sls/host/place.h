/* Messages about what a file declares, which start with the file and line of a key. */
#ifndef THINCTL_SLS_HOST_PLACE_H
#define THINCTL_SLS_HOST_PLACE_H

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"

/* "file:line", or `fallback` for a value that does not know where it was written. */
const char *place_of_key(
    struct arena *, const struct value *key, const char *fallback) NONNULL_RESULT;
/* Adds "file:line: message" to a list of errors. */
void place_complain(struct arena *, struct value *errors, const struct value *key, const char *fmt,
    ...) PRINTF_LIKE(4, 5);

#endif
