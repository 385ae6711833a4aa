#include <math.h>
#include <stdlib.h>

#include "base/ascii.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/show.h"
#include "data/value.h"
#include "jinja/bigint.h"
#include "jinja/library/number.h"
#include "jinja/library/text.h"

/* Removes underscores. Returns false if one is not between two characters of `digits`. */
static bool
drop_underscores(struct arena *ar, struct str *s, const char *digits)
{
	for (size_t i = 0; i < s->len; i++)
		if (s->ptr[i] == '_' &&
		    (i == 0 || !str_only(str_slice(*s, i - 1, i), digits) ||
			!str_only(str_slice(*s, i + 1, i + 2), digits)))
			return false;
	bool has_nul = str_has_nul(*s);
	*s = str_of(str_replace(ar, *s, "_", ""));
	return !has_nul;
}

static struct str
normalize(struct arena *ar, struct str text)
{
	const struct value *stripped = text_strip(ar, value_str(ar, text), NULL, SIDE_BOTH);

	return (struct str){ str_ascii_lower(ar, stripped->str), stripped->str.len };
}

/* Removes a prefix such as 0x if it fits the base, and returns the base. */
static int64_t
take_prefix(struct str *s, int64_t base)
{
	static const struct {
		const char *text;
		int base;
	} prefixes[] = { { "0b", 2 }, { "0o", 8 }, { "0x", 16 } };

	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		if ((base == 0 || base == prefixes[i].base) && str_skip(s, prefixes[i].text)) {
			str_skip(s, "_");
			return prefixes[i].base;
		}
	}
	return base == 0 && (!str_starts(*s, "0") || str_only(*s, "0_")) ? 10 : base;
}

struct value *
number_parse_int(struct arena *ar, struct str text, int64_t base, struct err *e)
{
	struct str s = normalize(ar, text);
	bool negative = str_skip(&s, "-");

	if (!negative)
		str_skip(&s, "+");
	base = take_prefix(&s, base);
	const char *digits = str_dup(ar, str_slice(STR(ASCII_DIGITS ASCII_LOWER), 0, (size_t)base));
	if (base < 2 || base > 36 || !drop_underscores(ar, &s, digits) || !str_only(s, digits))
		return err_null(e, "'%.*s' is not an integer", STR_ARG(text));
	return bigint_parse(
	    ar, str_of(str_printf(ar, "%s%s", negative ? "-" : "", s.ptr)), (int)base, e);
}

bool
number_to_float(struct arena *ar, const struct value *v, double *real)
{
	char *end;

	if (value_is_number(v)) {
		*real = value_as_float(v);
		return true;
	}
	if (!value_is_string(v))
		return false;
	struct str s = normalize(ar, v->str);
	/* strtod() also reads hexadecimal numbers, and nan(...). */
	if (!drop_underscores(ar, &s, ASCII_DIGITS) || !str_only(s, ASCII_DIGITS "+-.eainfty"))
		return false;
	*real = strtod(s.ptr, &end);
	return *end == '\0';
}

struct value *
number_truncate(struct arena *ar, struct value *number, struct err *e)
{
	if (number->kind == VALUE_BOOL)
		return value_int(ar, number->boolean);
	if (number->kind != VALUE_FLOAT)
		return number;
	if (!isfinite(number->real))
		return err_null(e, "%s cannot be an integer", value_repr(ar, number));
	return value_decimal(ar, str_of(str_printf(ar, "%.0f", trunc(number->real))));
}

int
number_real(const struct value *number, double *real, struct err *e)
{
	*real = value_as_float(number);
	if (number->kind == VALUE_BIGINT && isinf(*real))
		return err_set(e, "the integer is too large for a float");
	return 0;
}

bool
number_is_negative(const struct value *number)
{
	return value_as_float(number) < 0;
}
