/* Python's int() and float(). */
#ifndef THINCTL_JINJA_LIBRARY_NUMBER_H
#define THINCTL_JINJA_LIBRARY_NUMBER_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/value.h"

/*
 * NULL if the text is not an integer in that base, or is too large. Base 0 reads a prefix like 0x.
 */
struct value *number_parse_int(struct arena *, struct str, int64_t base, struct err *);
/* Converts any number, str or bytes to a float. Returns false if that is not possible. */
bool number_to_float(struct arena *, const struct value *, double *);
/* Any number as an integer, rounded towards zero. */
struct value *number_truncate(struct arena *, struct value *number, struct err *);
/* Any number as a float. Fails for an integer that is too large. */
int number_real(const struct value *number, double *, struct err *);
bool number_is_negative(const struct value *number);

#endif
