/* Python's int() and float(). */
#ifndef THINCTL_JINJA_LIBRARY_NUMBER_H
#define THINCTL_JINJA_LIBRARY_NUMBER_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/value.h"

/* NULL if the text is no integer in that base, or one too large. Base 0 goes by the prefix. */
struct value *number_parse_int(struct arena *, struct str, int64_t base, struct err *);
/* Takes any number, str or bytes. False if it stands for no float. */
bool number_to_float(struct arena *, const struct value *, double *);
/* Any number as an integer, rounded towards zero. */
struct value *number_truncate(struct arena *, struct value *number, struct err *);
/* Any number as a float. Fails for an integer that is too large. */
int number_real(const struct value *number, double *, struct err *);
bool number_is_negative(const struct value *number);

#endif
