/* Writes one value as a format's specification says. */

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/ascii.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/show.h"
#include "data/value.h"
#include "jinja/bigint.h"
#include "jinja/library/format.h"
#include "jinja/library/number.h"
#include "jinja/library/text.h"
#include "jinja/runtime.h"

/* A double has no more digits than this, and printf() is slow on far more. */
#define FLOAT_PRECISION_MAX 2000

int
format_take_size(struct jinja *j, struct str *s, size_t *size)
{
	*size = 0;
	for (char digit; (digit = format_take_one_of(s, ASCII_DIGITS)) != '\0';) {
		*size = *size * 10 + (size_t)(digit - '0');
		if (jinja_check_text(j, (double)*size) < 0)
			return -1;
	}
	return 0;
}

char
format_take_one_of(struct str *s, const char *choices)
{
	if (!str_only(str_slice(*s, 0, 1), choices))
		return '\0';
	char taken = s->ptr[0];
	*s = str_from(*s, 1);
	return taken;
}

const char *
format_escape_character(struct arena *ar, uint32_t c)
{
	if (c < 0x100)
		return str_printf(ar, "\\x%02" PRIx32, c);
	return str_printf(ar, c < 0x10000 ? "\\u%04" PRIx32 : "\\U%08" PRIx32, c);
}

struct value *
format_convert(struct jinja *j, struct value *v, char conversion)
{
	struct buf out = buf_new(j->arena);

	if (conversion == 's')
		return jinja_text(j, v);
	struct str shown = str_of(value_repr(j->arena, v));
	for (size_t at = 0; at < shown.len;) {
		uint32_t c = utf8_next(shown, &at);

		if (c >= 0x80 && conversion == 'a')
			buf_add_text(&out, format_escape_character(j->arena, c));
		else
			utf8_add(&out, c);
	}
	return value_from_buf(&out);
}

/* `head` is a number's sign and prefix, which the alignment "=" keeps at the left. */
static int
add_aligned(struct jinja *j, struct buf *out, const char *head, struct str body,
    const struct format_spec *spec)
{
	size_t length = strlen(head) + utf8_length(body);
	size_t missing = spec->width - MIN_OF(length, spec->width);
	size_t before = spec->align == '<' ? 0 : missing / (spec->align == '^' ? 2 : 1);
	struct buf fill = buf_new(j->arena);

	utf8_add(&fill, spec->fill != 0 ? spec->fill : ' ');
	if (jinja_check_text(
		j, (double)out->len + (double)body.len + (double)missing * (double)fill.len) < 0)
		return -1;
	buf_add_text(out, spec->align == '=' ? head : "");
	buf_repeat(out, buf_str(&fill), before);
	buf_add_text(out, spec->align == '=' ? "" : head);
	buf_add(out, body);
	buf_repeat(out, buf_str(&fill), missing - before);
	return 0;
}

/* Adds `digits` in groups, with zeros in front until they take up `width`. */
static void
add_grouped(struct buf *out, struct str digits, size_t width, const struct format_spec *spec)
{
	size_t group = spec->type != '\0' && strchr("boxX", spec->type) != NULL ? 4 : 3;
	size_t count = MAX_OF(digits.len, width - (width > 0 ? (width - 1) / (group + 1) : 0));

	for (size_t left = count; left > 0; left--) {
		buf_add_char(out, left > digits.len ? '0' : digits.ptr[digits.len - left]);
		if (left > 1 && (left - 1) % group == 0)
			buf_add_char(out, spec->grouping);
	}
}

/* `whole` is the number of bytes of `text` that are digits before the point. */
static int
add_number(struct jinja *j, struct buf *out, bool negative, const char *prefix, struct str text,
    size_t whole, const struct format_spec *spec)
{
	const char sign[] = { (char)(negative ? '-' : spec->sign), '\0' };
	const char *head =
	    str_printf(j->arena, "%s%s", negative || spec->sign != '-' ? sign : "", prefix);
	size_t others = strlen(head) + text.len - whole;
	bool zeros = spec->fill == '0' && spec->align == '=' && spec->width > others;
	struct buf body = buf_new(j->arena);

	if (spec->grouping == '\0' || whole == 0)
		return add_aligned(j, out, head, text, spec);
	add_grouped(&body, str_slice(text, 0, whole), zeros ? spec->width - others : 0, spec);
	buf_add(&body, str_from(text, whole));
	return add_aligned(j, out, head, buf_str(&body), spec);
}

static struct str
in_case_of_type(struct arena *ar, struct str text, char type)
{
	return isupper((unsigned char)type) ?
	    text_restyle(ar, value_str(ar, text), STYLE_UPPER)->str :
	    text;
}

static int
add_integer(struct jinja *j, struct buf *out, const struct value *v, const struct format_spec *spec)
{
	int base = 10;
	struct buf digits = buf_new(j->arena);

	if (spec->type == 'b' || spec->type == 'o')
		base = spec->type == 'b' ? 2 : 8;
	else if (spec->type == 'x' || spec->type == 'X')
		base = 16;
	const char *prefix =
	    spec->alternate && base != 10 ? str_printf(j->arena, "0%c", spec->type) : "";
	struct str magnitude = str_of(bigint_digits(j->arena, v, base));

	buf_repeat(&digits, STR("0"), spec->precision - MIN_OF(magnitude.len, spec->precision));
	buf_add(&digits, in_case_of_type(j->arena, magnitude, spec->type));
	return add_number(
	    j, out, number_is_negative(v), prefix, buf_str(&digits), digits.len, spec);
}

static int
add_character(
    struct jinja *j, struct buf *out, const struct value *v, const struct format_spec *spec)
{
	struct buf character = buf_new(j->arena);
	int64_t code;

	if (!value_as_int(v, &code) || code < 0 || code > UTF8_LAST)
		return err_set(
		    j->err, "%s is not the number of a character", value_repr(j->arena, v));
	utf8_add(&character, (uint32_t)code);
	return add_aligned(j, out, "", buf_str(&character), spec);
}

/* Like "g", but a number that has no exponent always has a digit after the point. */
static void
add_untyped_float(struct buf *out, double real, int precision, bool alternate)
{
	const char *scientific = str_printf(out->arena, "%#.*e", precision - 1, real);
	size_t end = strcspn(scientific, "e");
	long exponent = strtol(scientific + end + 1, NULL, 10);
	struct str mantissa = { scientific, end };

	if (exponent >= -4 && exponent < precision - 1) {
		buf_printf(out, alternate ? "%#.*g" : "%.*g", precision, real);
		buf_add_text(out, strchr(buf_text(out), '.') == NULL ? ".0" : "");
		return;
	}
	while (!alternate && str_ends(mantissa, "0"))
		mantissa.len--;
	mantissa.len -= !alternate && str_ends(mantissa, ".");
	buf_printf(out, "%.*s%s", STR_ARG(mantissa), scientific + end);
}

static void
add_shortest_float(struct buf *out, double real, bool alternate)
{
	struct str text = value_show(out->arena, value_float(out->arena, real));
	bool needs_point = alternate && strchr(text.ptr, '.') == NULL;

	buf_add_text(out, needs_point ? str_replace(out->arena, text, "e", ".e") : text.ptr);
}

static void
add_magnitude(struct buf *out, double real, const struct format_spec *spec)
{
	int precision = spec->has_precision ? (int)spec->precision : 6;
	int type = tolower((unsigned char)spec->type);

	if (!isfinite(real))
		show_float(out, real);
	else if (type == '\0' && !spec->has_precision)
		add_shortest_float(out, real, spec->alternate);
	else if (type == '\0')
		add_untyped_float(out, real, MAX_OF(precision, 1), spec->alternate);
	else if (type == 'e')
		buf_printf(out, spec->alternate ? "%#.*e" : "%.*e", precision, real);
	else if (type == 'f' || type == '%')
		buf_printf(out, spec->alternate ? "%#.*f" : "%.*f", precision, real);
	else
		buf_printf(out, spec->alternate ? "%#.*g" : "%.*g", precision, real);
	buf_add_text(out, type == '%' ? "%" : "");
}

static int
add_float(struct jinja *j, struct buf *out, const struct value *v, const struct format_spec *spec)
{
	struct buf text = buf_new(j->arena);
	double real;

	if (number_real(v, &real, j->err) < 0)
		return -1;
	if (spec->precision > FLOAT_PRECISION_MAX)
		return err_set(
		    j->err, "a float's precision may be at most %d", FLOAT_PRECISION_MAX);
	add_magnitude(&text, fabs(real) * (spec->type == '%' ? 100 : 1), spec);
	return add_number(j, out, signbit(real) && !isnan(real), "",
	    in_case_of_type(j->arena, buf_str(&text), spec->type),
	    strspn(buf_text(&text), ASCII_DIGITS), spec);
}

int
format_add(struct jinja *j, struct buf *out, const struct value *v, struct format_spec spec)
{
	const char type[] = { spec.type, '\0' };
	bool integer = value_is_number(v) && v->kind != VALUE_FLOAT;

	if (spec.align == '\0')
		spec.align = v->kind == VALUE_STR ? '<' : '>';
	if (v->kind == VALUE_STR && strstr("s", type) != NULL)
		return add_aligned(j, out, "",
		    spec.has_precision ? str_slice(v->str, 0, utf8_offset(v->str, spec.precision)) :
					 v->str,
		    &spec);
	if (integer && spec.type == 'c')
		return add_character(j, out, v, &spec);
	if (integer && strstr("bdnoxX", type) != NULL)
		return add_integer(j, out, v, &spec);
	if (value_is_number(v) && strstr("eEfFgGn%", type) != NULL)
		return add_float(j, out, v, &spec);
	return err_set(j->err, "the format '%s' does not fit %s", type, value_type_name(v));
}
