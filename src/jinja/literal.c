#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/ascii.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/value.h"
#include "jinja/bigint.h"
#include "jinja/literal.h"

static bool
starts_with_one_of(struct str s, const char *set)
{
	return str_only(str_slice(s, 0, 1), set);
}

static int
read_code_point(struct str *rest, size_t digits, struct buf *out, struct err *e)
{
	struct str hex = str_slice(*rest, 1, 1 + digits);
	int64_t code;

	if (hex.len != digits || !str_only(hex, ASCII_HEX) || !str_to_int(hex, 16, &code) ||
	    code > UTF8_LAST)
		return err_set(e, "\\%c needs %zu hexadecimal digits; write \\\\ for a backslash",
		    rest->ptr[0], digits);
	utf8_add(out, (uint32_t)code);
	*rest = str_from(*rest, 1 + digits);
	return 0;
}

/* `*rest` starts after a backslash, and is not empty. */
static int
read_escape(struct str *rest, struct buf *out, struct err *e)
{
	static const char letters[] = "abfnrtv\\'\"";
	const char *letter = memchr(letters, rest->ptr[0], sizeof(letters) - 1);
	uint32_t code = 0;
	size_t len = 0;

	if (starts_with_one_of(*rest, "xuU"))
		return read_code_point(
		    rest, rest->ptr[0] == 'x' ? 2 : 4U << (rest->ptr[0] == 'U'), out, e);
	if (str_starts(*rest, "N{"))
		return err_set(
		    e, "\\N{...} is not supported; write the character or its \\u escape");
	for (; len < 3 && starts_with_one_of(str_from(*rest, len), "01234567"); len++)
		code = 8 * code + (uint32_t)(rest->ptr[len] - '0');
	if (len > 0)
		utf8_add(out, code);
	else if (letter != NULL)
		buf_add_char(out, "\a\b\f\n\r\t\v\\'\""[letter - letters]);
	else if (rest->ptr[0] != '\n')
		buf_add(out, (struct str){ rest->ptr - 1, 2 });
	*rest = str_from(*rest, MAX_OF(len, 1));
	return 0;
}

struct value *
literal_string(struct arena *ar, struct str *rest, struct err *e)
{
	struct buf out = buf_new(ar);
	char quote = rest->ptr[0];

	for (*rest = str_from(*rest, 1); rest->len > 0;) {
		char c = rest->ptr[0];

		*rest = str_from(*rest, 1);
		if (c == quote)
			return value_from_buf(&out);
		if (c != '\\')
			buf_add_char(&out, c);
		else if (rest->len > 0 && read_escape(rest, &out, e) < 0)
			return NULL;
	}
	return err_null(e, "this string has no closing %c", quote);
}

/* Digits with single underscores between them. Returns whether there were any. */
static bool
take_digits(struct str *rest, const char *set, struct buf *out)
{
	size_t before = out->len;

	for (;;) {
		size_t skip = out->len > before && str_starts(*rest, "_");

		if (!starts_with_one_of(str_from(*rest, skip), set))
			return out->len > before;
		buf_add_char(out, rest->ptr[skip]);
		*rest = str_from(*rest, skip + 1);
	}
}

/* Takes a fraction or an exponent, which begins with `lead_size` bytes, if digits follow them. */
static bool
take_part(struct str *rest, size_t lead_size, struct buf *out)
{
	if (!starts_with_one_of(str_from(*rest, lead_size), ASCII_DIGITS))
		return false;
	buf_add(out, str_slice(*rest, 0, lead_size));
	*rest = str_from(*rest, lead_size);
	return take_digits(rest, ASCII_DIGITS, out);
}

struct value *
literal_number(struct arena *ar, struct str *rest, bool after_dot, struct err *e)
{
	struct buf digits = buf_new(ar);
	bool real = false;
	int base = 10;

	if (str_starts(*rest, "0") && starts_with_one_of(str_from(*rest, 1), "xXoObB")) {
		int letter = tolower((unsigned char)rest->ptr[1]);

		base = letter == 'x' ? 16 : 2 << 2 * (letter == 'o');
		*rest = str_from(*rest, 2);
		str_skip(rest, "_");
	}
	take_digits(rest, base == 16 ? ASCII_HEX : ASCII_DIGITS, &digits);
	if (base == 10 && !after_dot) {
		real = str_starts(*rest, ".") && take_part(rest, 1, &digits);
		if (starts_with_one_of(*rest, "eE"))
			real |= take_part(
			    rest, 1 + starts_with_one_of(str_from(*rest, 1), "+-"), &digits);
	}
	if (real)
		return value_float(ar, strtod(buf_text(&digits), NULL));
	if (base == 10 && str_starts(buf_str(&digits), "0") && !str_only(buf_str(&digits), "0"))
		return err_null(
		    e, "a number cannot start with 0; quote it, as in '%s'", buf_text(&digits));
	return bigint_parse(ar, buf_str(&digits), base, e);
}
