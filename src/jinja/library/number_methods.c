/* The methods of ints and floats. */

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "jinja/bigint.h"
#include "jinja/builtin.h"
#include "jinja/library/library.h"
#include "jinja/library/number.h"
#include "jinja/operators.h"
#include "jinja/runtime.h"

static struct value *
method_count_bits(struct builtin_call *c)
{
	const char *bits = bigint_digits(c->arena, c->arg[0], 2);
	const char *counted = c->variant ? str_replace(c->arena, str_of(bits), "0", "") : bits;

	return value_int(c->arena, value_truthy(c->arg[0]) ? (int64_t)strlen(counted) : 0);
}

static struct value *
method_conjugate(struct builtin_call *c)
{
	return jinja_arithmetic(c->jinja, OP_MULTIPLY, c->arg[0], value_int(c->arena, 1));
}

static struct value *
power_of_two(struct builtin_call *c, int64_t exponent)
{
	return jinja_arithmetic(
	    c->jinja, OP_POWER, value_int(c->arena, 2), value_int(c->arena, exponent));
}

static struct value *
method_as_integer_ratio(struct builtin_call *c)
{
	struct value *number = c->arg[0];
	int64_t doublings = 0;

	if (number->kind == VALUE_FLOAT && isfinite(number->real))
		for (number = value_float(c->arena, number->real);
		     number->real != floor(number->real); doublings++)
			number->real *= 2;
	struct value *numerator = number_truncate(c->arena, number, c->err);
	struct value *denominator = power_of_two(c, doublings);
	return numerator == NULL || denominator == NULL ?
	    NULL :
	    tuple_pair(c->arena, numerator, denominator);
}

/* Returns 1 for "little", 0 for "big", or -1. */
static int
is_little_endian(struct builtin_call *c)
{
	struct str order = builtin_str(c->arg[2], "big");

	if (!str_is(order, "little") && !str_is(order, "big"))
		return err_set(c->err, "the byte order must be 'little' or 'big'");
	return str_is(order, "little");
}

static struct value *
method_to_bytes(struct builtin_call *c)
{
	int64_t length = builtin_int(c->arg[1], 1);
	int little = is_little_endian(c);
	struct value *base = value_int(c->arena, 256);
	struct value *rest = c->arg[0];
	bool negative = number_is_negative(rest);
	int64_t byte = negative ? 0xff : 0;

	if (little < 0 || jinja_check_items(c->jinja, (double)length) < 0)
		return NULL;
	char *bytes = arena_alloc(c->arena, (size_t)MAX_OF(length, 0) + 1);
	for (int64_t i = 0; i < length; i++) {
		value_as_int(jinja_arithmetic(c->jinja, OP_REMAINDER, rest, base), &byte);
		bytes[little ? i : length - 1 - i] = (char)byte;
		rest = jinja_arithmetic(c->jinja, OP_FLOOR_DIVIDE, rest, base);
	}
	bool reads_negative = value_truthy(c->arg[3]) && byte >= 0x80;
	if (length < 0 || value_as_float(rest) != -(double)negative || reads_negative != negative)
		return err_null(c->err, "the integer does not fit into %" PRId64 " bytes", length);
	return value_bytes(c->arena, (struct str){ bytes, (size_t)length });
}

static struct value *
method_from_bytes(struct builtin_call *c)
{
	const struct value *bytes = c->arg[1];
	int little = is_little_endian(c);
	struct buf digits = buf_new(c->arena);
	int64_t byte;

	if (little < 0)
		return NULL;
	buf_add_char(&digits, '0');
	for (size_t i = 0; i < bytes->len; i++) {
		if (!value_as_int(bytes->items[little ? bytes->len - 1 - i : i], &byte) ||
		    byte < 0 || byte > 0xff)
			return err_null(c->err, "from_bytes needs bytes");
		buf_printf(&digits, "%02x", (unsigned)byte);
	}
	struct value *number = bigint_parse(c->arena, buf_str(&digits), 16, c->err);
	if (number == NULL || !value_truthy(c->arg[3]) || digits.ptr[1] < '8')
		return number;
	struct value *modulus = power_of_two(c, 8 * (int64_t)bytes->len);
	return modulus == NULL ? NULL : jinja_arithmetic(c->jinja, OP_SUBTRACT, number, modulus);
}

static struct value *
method_is_integer(struct builtin_call *c)
{
	return value_bool(isfinite(c->arg[0]->real) && c->arg[0]->real == floor(c->arg[0]->real));
}

static struct value *
method_hex(struct builtin_call *c)
{
	double real = c->arg[0]->real;

	if (!isfinite(real))
		return jinja_text(c->jinja, c->arg[0]);
	return value_printf(c->arena, "%.*a", real == 0 ? 1 : (DBL_MANT_DIG - 1) / 4, real);
}

const struct jinja_builtin library_number_methods[] = {
	{ "as_integer_ratio", "self", method_as_integer_ratio, 0 },
	{ "conjugate", "self", method_conjugate, 0 },
	{ 0 },
};

const struct jinja_builtin library_int_methods[] = {
	{ "bit_count", "self", method_count_bits, true },
	{ "bit_length", "self", method_count_bits, false },
	{ "from_bytes", "self bytes:l byteorder:s? signed?", method_from_bytes, 0 },
	{ "to_bytes", "self length:i? byteorder:s? signed?", method_to_bytes, 0 },
	{ 0 },
};

const struct jinja_builtin library_float_methods[] = {
	{ "hex", "self", method_hex, 0 },
	{ "is_integer", "self", method_is_integer, 0 },
	{ 0 },
};
