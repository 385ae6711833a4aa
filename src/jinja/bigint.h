/* Integers beyond 64 bits, on OpenSSL's BIGNUM. A result above VALUE_DIGITS_MAX is an error. */
#ifndef THINCTL_JINJA_BIGINT_H
#define THINCTL_JINJA_BIGINT_H

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"
#include "jinja/operators.h"

/* Digits in a base from 2 to 36, with an optional sign. */
struct value *bigint_parse(struct arena *, struct str digits, int base, struct err *);
/* The digits of any integer's magnitude, in lower case. */
const char *bigint_digits(struct arena *, const struct value *, int base) NONNULL_RESULT;
/* Not for OP_DIVIDE, a zero divisor or a negative exponent. */
struct value *bigint_arithmetic(
    struct arena *, enum jinja_op, const struct value *, const struct value *, struct err *);

#endif
