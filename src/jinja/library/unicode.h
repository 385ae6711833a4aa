/*
 * The classes and cases of characters. Beyond ASCII, classes come from PCRE2 and cases from the C
 * library's locale C.UTF-8.
 */
#ifndef THINCTL_JINJA_LIBRARY_UNICODE_H
#define THINCTL_JINJA_LIBRARY_UNICODE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/buf.h"

enum unicode_class {
	UNICODE_ALPHA,
	UNICODE_ALNUM,
	UNICODE_DECIMAL,
	UNICODE_DIGIT,
	UNICODE_NUMERIC,
	UNICODE_LOWER,
	UNICODE_UPPER,
	UNICODE_TITLE,
	UNICODE_NAME_START,
	UNICODE_NAME_REST,
};

enum unicode_case {
	CASE_LOWER,
	CASE_UPPER,
	CASE_TITLE,
	CASE_FOLDED,
};

bool unicode_is(uint32_t character, enum unicode_class);
bool unicode_is_cased(uint32_t character);
/* One character can become several. */
void unicode_add_in_case(struct buf *, uint32_t character, enum unicode_case);

#endif
