#include <math.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/derived_secret.h"
#include "data/value.h"
#include "jinja/bigint.h"
#include "jinja/builtin.h"
#include "jinja/operators.h"
#include "jinja/runtime.h"

static const char *const symbols[] = { "+", "-", "*", "/", "//", "%", "**" };

static struct value *
mismatch(struct jinja *j, enum jinja_op op, const struct value *a, const struct value *b)
{
	err_format(j->err, "%s cannot combine %s and %s", symbols[op], value_type_name(a),
	    value_type_name(b));
	if (op == OP_ADD && (a->kind == VALUE_STR || b->kind == VALUE_STR))
		err_append(j->err, "; ~ joins any two values as text");
	return NULL;
}

static double
floor_remainder(double a, double b)
{
	double remainder = fmod(a, b);

	if (remainder == 0)
		return copysign(0, b);
	return (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

static struct value *
float_arithmetic(struct jinja *j, enum jinja_op op, double a, double b)
{
	double result;

	switch (op) {
	case OP_ADD:
		return value_float(j->arena, a + b);
	case OP_SUBTRACT:
		return value_float(j->arena, a - b);
	case OP_MULTIPLY:
		return value_float(j->arena, a * b);
	case OP_DIVIDE:
		return value_float(j->arena, a / b);
	case OP_REMAINDER:
		return value_float(j->arena, floor_remainder(a, b));
	case OP_FLOOR_DIVIDE:
		result = fmod(a, b);
		result = nearbyint((a - result) / b) - (result != 0 && (result < 0) != (b < 0));
		return value_float(j->arena, result == 0 ? copysign(0, a / b) : result);
	default:
		result = pow(a, b);
		if (!isfinite(result) && isfinite(a) && isfinite(b))
			return err_null(j->err, "the power has no result that a float can hold");
		return value_float(j->arena, result);
	}
}

/* False if the result does not fit. */
static bool
small_arithmetic(enum jinja_op op, int64_t a, int64_t b, int64_t *result)
{
	if (op == OP_ADD)
		return !__builtin_add_overflow(a, b, result);
	if (op == OP_SUBTRACT)
		return !__builtin_sub_overflow(a, b, result);
	if (op == OP_MULTIPLY)
		return !__builtin_mul_overflow(a, b, result);
	if (op == OP_POWER || b == 0 || b == -1)
		return false;
	bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
	*result = op == OP_REMAINDER ? a % b + (rounded_up ? b : 0) : a / b - rounded_up;
	return true;
}

static struct value *
number_arithmetic(struct jinja *j, enum jinja_op op, struct value *a, struct value *b)
{
	int64_t x;
	int64_t y;

	if ((op == OP_DIVIDE || op == OP_FLOOR_DIVIDE || op == OP_REMAINDER) && !value_truthy(b))
		return err_null(j->err, "division by zero");
	if (a->kind == VALUE_FLOAT || b->kind == VALUE_FLOAT || op == OP_DIVIDE ||
	    (op == OP_POWER && value_as_float(b) < 0)) {
		if ((a->kind == VALUE_BIGINT && isinf(value_as_float(a))) ||
		    (b->kind == VALUE_BIGINT && isinf(value_as_float(b))))
			return err_null(j->err, "the integer is too large for a float");
		return float_arithmetic(j, op, value_as_float(a), value_as_float(b));
	}
	if (value_as_int(a, &x) && value_as_int(b, &y) && small_arithmetic(op, x, y, &x))
		return value_int(j->arena, x);
	return bigint_arithmetic(j->arena, op, a, b, j->err);
}

/* `first` repeated `count` times, or once and then `second` if that is not NULL. */
static struct value *
concatenate(struct jinja *j, const struct value *first, int64_t count, const struct value *second)
{
	size_t times = (size_t)MIN_OF(MAX_OF(count, 0), INT32_MAX);

	if (value_is_string(first)) {
		struct str tail = second != NULL ? second->str : STR("");
		struct buf text = buf_new(j->arena);

		if (jinja_check_text(j, (double)first->str.len * (double)times + (double)tail.len) <
		    0)
			return NULL;
		buf_room(&text, first->str.len * times + tail.len);
		buf_repeat(&text, first->str, times);
		buf_add(&text, tail);
		struct value *joined = value_from_buf(&text);
		joined->kind = first->kind;
		return joined;
	}
	if (jinja_check_items(j,
		(double)first->len * (double)times + (double)(second != NULL ? second->len : 0)) <
	    0)
		return NULL;
	if (second != NULL)
		return list_join(j->arena, first, second);
	struct value *repeated = container_new(j->arena, first->kind);
	while (first->len > 0 && times-- > 0)
		list_extend(repeated, first);
	return repeated;
}

static bool
is_set_like(const struct value *v)
{
	return v->kind == VALUE_SET || v->flavor == FLAVOR_KEYS || v->flavor == FLAVOR_ITEMS;
}

static struct value *
difference(struct jinja *j, const struct value *a, struct value *b)
{
	const struct value *excluded = jinja_iterate(j, b);
	struct value *set = container_new(j->arena, VALUE_SET);

	if (excluded == NULL)
		return NULL;
	for (size_t i = 0; i < a->len; i++) {
		if (jinja_check_key(j, a->items[i]) < 0)
			return NULL;
		if (list_find(excluded, a->items[i]) == CONTAINER_NOT_FOUND)
			set_add(set, a->items[i]);
	}
	return set;
}

/* Of the arithmetic operators, only % can transform a secret, as in '%.6s' % password. */
static struct value *
format(struct jinja *j, struct value *layout, struct value *arguments)
{
	uint32_t generation = value_start_generation();

	return derived_secrets_note(generation, jinja_library.format(j, layout, arguments),
	    (struct call_inputs){ .subject = layout, .positional = arguments });
}

struct value *
jinja_arithmetic(struct jinja *j, enum jinja_op op, struct value *a, struct value *b)
{
	int64_t count;

	if (value_is_number(a) && value_is_number(b))
		return number_arithmetic(j, op, a, b);
	if (op == OP_REMAINDER && a->kind == VALUE_STR)
		return format(j, a, b);
	if (op == OP_ADD && a->kind == b->kind && (value_is_string(a) || value_is_sequence(a)))
		return concatenate(j, a, 1, b);
	if (op == OP_MULTIPLY && (value_is_string(a) || value_is_sequence(a)) &&
	    value_as_int(b, &count))
		return concatenate(j, a, count, NULL);
	if (op == OP_MULTIPLY && (value_is_string(b) || value_is_sequence(b)) &&
	    value_as_int(a, &count))
		return concatenate(j, b, count, NULL);
	if (op == OP_SUBTRACT && value_is_container(a) && (is_set_like(a) || is_set_like(b)))
		return difference(j, a, b);
	return mismatch(j, op, a, b);
}

struct value *
jinja_negate(struct jinja *j, struct value *v)
{
	if (!value_is_number(v))
		return err_null(j->err, "a %s has no sign", value_type_name(v));
	if (v->kind == VALUE_FLOAT)
		return value_float(j->arena, -v->real);
	return number_arithmetic(j, OP_SUBTRACT, value_int(j->arena, 0), v);
}

static int
contains(struct jinja *j, struct value *whole, struct value *part)
{
	if (whole->kind == VALUE_OBJECT && jinja_class_of(whole)->contains != NULL)
		return jinja_class_of(whole)->contains(j, whole, part);
	if (value_is_string(whole) && part->kind == whole->kind)
		return str_find(whole->str, part->str) != STR_NOT_FOUND;
	if (whole->kind == VALUE_STR)
		return err_set(
		    j->err, "only text can be looked for in text, not %s", value_type_name(part));
	if (whole->kind == VALUE_DICT || whole->kind == VALUE_SET)
		return jinja_check_key(j, part) < 0 ? -1 : dict_find(whole, part) != NULL;
	const struct value *items = jinja_iterate(j, whole);
	return items == NULL ? -1 : list_find(items, part) != CONTAINER_NOT_FOUND;
}

int
jinja_compare(struct jinja *j, enum jinja_op op, struct value *a, struct value *b)
{
	int order;

	if (op == OP_EQUAL || op == OP_NOT_EQUAL)
		return value_equal(a, b) == (op == OP_EQUAL);
	if (op == OP_IN || op == OP_NOT_IN) {
		int found = contains(j, b, a);

		return found < 0 ? -1 : found == (op == OP_IN);
	}
	if (value_compare(a, b, &order, j->err) < 0)
		return -1;
	if (order == 0)
		return op == OP_LESS_OR_EQUAL || op == OP_GREATER_OR_EQUAL;
	return order == (op == OP_LESS || op == OP_LESS_OR_EQUAL ? -1 : 1);
}

static int64_t
clamp_bound(const struct value *bound, int64_t len, int64_t step, int64_t fallback)
{
	int64_t index;

	if (!value_as_int(bound, &index))
		return fallback;
	if (index < 0)
		return MAX_OF(index + len, step < 0 ? -1 : 0);
	return MIN_OF(index, step < 0 ? len - 1 : len);
}

/* Where each character starts, and then the length. NULL if each byte is a character. */
static size_t *
character_offsets(struct arena *ar, const struct value *v, size_t count)
{
	if (count == v->str.len)
		return NULL;
	size_t *offsets = arena_array(ar, count + 1, sizeof(size_t));
	for (size_t i = 0, at = 0; i < count; offsets[++i] = at)
		utf8_next(v->str, &at);
	return offsets;
}

struct value *
jinja_slice(struct jinja *j, struct value *v, struct value *const bounds[3])
{
	int64_t step = 1;

	if (!value_is_string(v) && !value_is_sequence(v))
		return err_null(j->err, "a %s cannot be sliced", value_type_name(v));
	for (size_t i = 0; i < 3; i++)
		if (bounds[i]->kind > VALUE_INT)
			return err_null(j->err, "the bounds of a slice must be integers, not %s",
			    value_type_name(bounds[i]));
	if (value_as_int(bounds[2], &step) && step == 0)
		return err_null(j->err, "the step of a slice cannot be zero");

	size_t count = v->kind == VALUE_BYTES ? v->str.len : v->len;
	if (v->kind == VALUE_STR)
		count = utf8_length(v->str);
	const size_t *offsets = value_is_string(v) ? character_offsets(j->arena, v, count) : NULL;
	int64_t len = (int64_t)count;
	int64_t at = clamp_bound(bounds[0], len, step, step < 0 ? len - 1 : 0);
	int64_t stop = clamp_bound(bounds[1], len, step, step < 0 ? -1 : len);
	struct value *part = value_is_string(v) ? NULL : container_new(j->arena, v->kind);
	struct buf text = buf_new(j->arena);

	for (step = MAX_OF(MIN_OF(step, len + 1), -len - 1); step < 0 ? at > stop : at < stop;
	     at += step) {
		if (part != NULL)
			list_add(part, v->items[at]);
		else if (offsets != NULL)
			buf_add(&text, str_slice(v->str, offsets[at], offsets[at + 1]));
		else
			buf_add_char(&text, v->str.ptr[at]);
	}
	if (part == NULL) {
		part = value_from_buf(&text);
		part->kind = v->kind;
	}
	return part;
}
