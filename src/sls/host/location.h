/* Messages about what a file declares, which start with the file and line of a key. */
#ifndef THINCTL_SLS_HOST_LOCATION_H
#define THINCTL_SLS_HOST_LOCATION_H

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"

/* "file:line", or `fallback` for a value that does not know where it was written. */
const char *location_of_key(
    struct arena *, const struct value *key, const char *fallback) NONNULL_RESULT;
/* Adds "file:line: message" to a list of errors. */
void location_add_error(struct arena *, struct value *errors, const struct value *key,
    const char *fmt, ...) PRINTF_LIKE(4, 5);

#endif
