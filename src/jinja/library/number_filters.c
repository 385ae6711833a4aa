/* The filters that convert, round and add numbers. */

#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/ascii.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/show.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/library.h"
#include "jinja/library/number.h"
#include "jinja/operators.h"
#include "jinja/runtime.h"

/* More digits than any float has, before or after its point. */
#define FLOAT_DIGITS_MAX 400

static struct value *
filter_abs(struct builtin_call *c)
{
	struct value *number = c->arg[0];

	if (number->kind == VALUE_FLOAT)
		return value_float(c->arena, fabs(number->real));
	return number_is_negative(number) ? jinja_negate(c->jinja, number) :
					    number_truncate(c->arena, number, c->err);
}

static struct value *
filter_int(struct builtin_call *c)
{
	struct value *v = c->arg[0];
	double real;

	if (value_is_number(v) && !isnan(value_as_float(v)))
		return number_truncate(c->arena, v, c->err);
	if (value_is_string(v)) {
		struct value *parsed =
		    number_parse_int(c->arena, v->str, builtin_int(c->arg[2], 10), c->err);

		/* An integer with too many digits is an error, which the default must not hide. */
		if (parsed != NULL ||
		    (v->str.len > VALUE_DIGITS_MAX &&
			str_only(str_trim(v->str), "+-_" ASCII_DIGITS)))
			return parsed;
	}
	if (number_to_float(c->arena, v, &real) && isfinite(real))
		return number_truncate(c->arena, value_float(c->arena, real), c->err);
	return c->arg[1] != NULL ? c->arg[1] : value_int(c->arena, 0);
}

static struct value *
filter_float(struct builtin_call *c)
{
	double real;

	if (value_is_number(c->arg[0]) && number_real(c->arg[0], &real, c->err) < 0)
		return NULL;
	if (number_to_float(c->arena, c->arg[0], &real))
		return value_float(c->arena, real);
	return c->arg[1] != NULL ? c->arg[1] : value_float(c->arena, 0);
}

/* An operand may be NULL, from an earlier step that failed. The result is then NULL too. */
static struct value *
calculate(struct builtin_call *c, struct value *a, enum jinja_op op, struct value *b)
{
	return a == NULL || b == NULL ? NULL : jinja_arithmetic(c->jinja, op, a, b);
}

/* Rounds to a multiple of 10 ** `zeros`. A tie goes to the even multiple, or up with `above`. */
static struct value *
round_integer(struct builtin_call *c, struct value *number, int64_t zeros, bool above)
{
	struct value *two = value_int(c->arena, 2);
	struct value *unit =
	    calculate(c, value_int(c->arena, 10), OP_POWER, value_int(c->arena, zeros));
	struct value *units = calculate(c, number, OP_FLOOR_DIVIDE, unit);
	struct value *twice_rest =
	    calculate(c, calculate(c, number, OP_REMAINDER, unit), OP_MULTIPLY, two);
	int order;

	if (twice_rest == NULL || value_compare(twice_rest, unit, &order, c->err) < 0)
		return NULL;
	bool up = order > 0 ||
	    (order == 0 && (above || value_truthy(calculate(c, units, OP_REMAINDER, two))));
	return calculate(c, calculate(c, units, OP_ADD, value_bool(up)), OP_MULTIPLY, unit);
}

static struct value *
round_float(struct builtin_call *c, double real, int64_t precision)
{
	int digits = (int)MAX_OF(MIN_OF(precision, FLOAT_DIGITS_MAX), -FLOAT_DIGITS_MAX);
	double rounded;

	if (digits >= 0 || !isfinite(real))
		return value_float(
		    c->arena, strtod(str_printf(c->arena, "%.*f", digits, real), NULL));
	struct value *whole = number_truncate(c->arena, value_float(c->arena, fabs(real)), c->err);
	whole = round_integer(c, whole, -digits, real != trunc(real));
	if (whole == NULL || number_real(whole, &rounded, c->err) < 0)
		return NULL;
	return value_float(c->arena, copysign(rounded, real));
}

static struct value *
filter_round(struct builtin_call *c)
{
	struct value *number = c->arg[0];
	struct str method = builtin_str(c->arg[2], "common");
	int64_t precision = 0;

	if (value_given(c->arg[1]) && !value_as_int(c->arg[1], &precision))
		return err_null(c->err, "round: the precision must be an integer");
	precision = MAX_OF(precision, -INT64_MAX);
	if (str_is(method, "common") && number->kind == VALUE_FLOAT &&
	    value_is(c->arg[1], VALUE_NONE))
		return number_truncate(
		    c->arena, value_float(c->arena, nearbyint(number->real)), c->err);
	if (str_is(method, "common") && number->kind == VALUE_FLOAT)
		return round_float(c, number->real, precision);
	if (str_is(method, "common"))
		return round_integer(c, number, MAX_OF(-precision, 0), false);
	if (!str_is(method, "ceil") && !str_is(method, "floor"))
		return err_null(c->err, "round: the method must be 'common', 'ceil' or 'floor'");

	struct value *scale =
	    calculate(c, value_int(c->arena, 10), OP_POWER, value_int(c->arena, precision));
	struct value *scaled = calculate(c, number, OP_MULTIPLY, scale);
	if (value_is(scaled, VALUE_FLOAT))
		scaled = number_truncate(c->arena,
		    value_float(c->arena, (str_is(method, "ceil") ? ceil : floor)(scaled->real)),
		    c->err);
	return calculate(c, scaled, OP_DIVIDE, scale);
}

static struct value *
filter_filesizeformat(struct builtin_call *c)
{
	bool binary = value_truthy(c->arg[1]);
	const char *prefix = binary ? "KMGTPEZY" : "kMGTPEZY";
	double base = binary ? 1024 : 1000;
	double unit = base * base;
	double size;

	if (!number_to_float(c->arena, c->arg[0], &size) || !isfinite(size))
		return err_null(
		    c->err, "filesizeformat: %s is not a size", value_repr(c->arena, c->arg[0]));
	if (size < base)
		return value_printf(
		    c->arena, "%.0f Byte%s", trunc(size) + 0.0, size == 1 ? "" : "s");
	for (; size >= unit && prefix[1] != '\0'; prefix++)
		unit *= base;
	return value_printf(c->arena, "%.1f %c%sB", base * size / unit, *prefix, binary ? "i" : "");
}

static struct value *
filter_sum(struct builtin_call *c)
{
	struct value *total = c->arg[2] != NULL ? c->arg[2] : value_int(c->arena, 0);

	if (value_is_string(total))
		return err_null(c->err, "sum does not add texts; join does");
	for (size_t i = 0; total != NULL && i < c->arg[0]->len; i++) {
		total = calculate(c, total, OP_ADD,
		    jinja_defined(
			c->jinja, library_follow(c->jinja, c->arg[0]->items[i], c->arg[1], NULL)));
		/* Summing lists copies the total at each step, so the work is limited too. */
		if (total != NULL &&
		    jinja_check_items(c->jinja, (double)total->len * (double)i / 16) < 0)
			return NULL;
	}
	return total;
}

const struct jinja_builtin library_number_filters[] = {
	{ "abs", "x:n", filter_abs, 0 },
	{ "filesizeformat", "value binary?", filter_filesizeformat, 0 },
	{ "float", "value default:u?", filter_float, 0 },
	{ "int", "value default:u? base:i?", filter_int, 0 },
	{ "round", "value:n precision? method:s?", filter_round, 0 },
	{ "sum", "iterable:l attribute? start?", filter_sum, 0 },
	{ 0 },
};
