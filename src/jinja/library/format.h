/* Python's two ways to format text. */
#ifndef THINCTL_JINJA_LIBRARY_FORMAT_H
#define THINCTL_JINJA_LIBRARY_FORMAT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"
#include "jinja/runtime.h"

/* What follows the colon in "{0:>8.2f}". A member that is 0 was not given. */
struct format_spec {
	uint32_t fill;
	char align;
	char sign;
	char grouping;
	char type;
	bool alternate;
	size_t width;
	bool has_precision;
	size_t precision; /* for an integer, the least number of digits */
};

/* `format` % `arguments`. */
struct value *format_percent(struct jinja *, const struct value *format, struct value *arguments);
/* str.format(). */
struct value *format_fields(struct jinja *, const struct value *format,
    const struct value *positional, struct value *keywords);

/* Takes the digits off the start of `*s`. If there are no digits, `*size` is 0. */
int format_take_size(struct jinja *, struct str *s, size_t *size);
/* Takes one of `choices` off the start of `*s`, or returns 0. */
char format_take_one_of(struct str *s, const char *choices);
/* Adds a str or a number. */
int format_add(struct jinja *, struct buf *, const struct value *, struct format_spec);
/* str(), repr() or ascii(), for the conversions s, r and a. */
struct value *format_convert(struct jinja *, struct value *, char conversion);
/* \xNN, \uNNNN or \UNNNNNNNN. */
const char *format_escape_character(struct arena *, uint32_t) NONNULL_RESULT;

#endif
