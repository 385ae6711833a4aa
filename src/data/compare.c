#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"

#define SIGN_OF(a, b) (((a) > (b)) - ((a) < (b)))

static int
compare_big(struct str a, struct str b)
{
	bool a_negative = str_skip(&a, "-");
	bool b_negative = str_skip(&b, "-");

	if (a_negative != b_negative)
		return a_negative ? -1 : 1;
	int order = a.len != b.len ? SIGN_OF(a.len, b.len) : SIGN_OF(str_compare(a, b), 0);
	return a_negative ? -order : order;
}

/* Compares exactly, even for integers that a double cannot hold. */
static int
compare_with_float(const struct value *whole, double real)
{
	double rounded = value_as_float(whole);
	int64_t small;
	char digits[400];

	if (rounded != real || isinf(real))
		return rounded != real ? SIGN_OF(rounded, real) : SIGN_OF(0, real);
	if (value_as_int(whole, &small))
		return real >= 0x1p63 ? -1 : SIGN_OF(small, (int64_t)real);
	snprintf(digits, sizeof(digits), "%.0f", real);
	return compare_big(whole->str, str_of(digits));
}

static int
compare_numbers(const struct value *a, const struct value *b)
{
	int64_t x = 0;
	int64_t y = 0;

	if ((a->kind == VALUE_FLOAT && isnan(a->real)) ||
	    (b->kind == VALUE_FLOAT && isnan(b->real)))
		return VALUE_UNORDERED;
	if (a->kind == VALUE_FLOAT)
		return b->kind == VALUE_FLOAT ? SIGN_OF(a->real, b->real) :
						-compare_with_float(b, a->real);
	if (b->kind == VALUE_FLOAT)
		return compare_with_float(a, b->real);
	if (a->kind == VALUE_BIGINT)
		return compare_big(a->str, b->kind == VALUE_BIGINT ? b->str : STR("0"));
	if (b->kind == VALUE_BIGINT)
		return -compare_numbers(b, a);
	value_as_int(a, &x);
	value_as_int(b, &y);
	return SIGN_OF(x, y);
}

static bool
same_members(const struct value *a, const struct value *b)
{
	bool same = true;

	if (a->len != b->len || !value_descend(a))
		return false;
	for (size_t i = 0; same && i < a->len; i++) {
		const struct value *other =
		    value_is_sequence(a) ? b->items[i] : dict_find(b, a->keys[i]);

		same = a->items[i] == other || value_equal(a->items[i], other);
	}
	value_ascend();
	return same;
}

bool
value_equal(const struct value *a, const struct value *b)
{
	if (a == NULL || b == NULL)
		return a == b;
	if (value_is_string(a))
		return a->kind == b->kind && a->str.len == b->str.len && str_equal(a->str, b->str);
	if (value_is_number(a) && value_is_number(b))
		return compare_numbers(a, b) == 0;
	if (a->kind != b->kind)
		return false;
	if (a->kind == VALUE_OBJECT)
		return a->class == b->class && a->self == b->self;
	return a == b || a->kind == VALUE_NONE || same_members(a, b);
}

static int
compare_sequences(const struct value *a, const struct value *b, int *order, struct err *e)
{
	size_t i = 0;

	while (i < a->len && i < b->len && value_equal(a->items[i], b->items[i]))
		i++;
	*order = SIGN_OF(a->len, b->len);
	if (i == a->len || i == b->len || !value_descend(a))
		return 0;
	int rc = value_compare(a->items[i], b->items[i], order, e);
	value_ascend();
	return rc;
}

static bool
is_subset(const struct value *a, const struct value *b)
{
	for (size_t i = 0; i < a->len; i++)
		if (dict_find(b, a->keys[i]) == NULL)
			return false;
	return true;
}

int
value_compare(const struct value *a, const struct value *b, int *order, struct err *e)
{
	bool alike = a->kind == b->kind;

	*order = VALUE_UNORDERED;
	if (value_is_number(a) && value_is_number(b))
		*order = compare_numbers(a, b);
	else if (alike && (a->kind == VALUE_STR || a->kind == VALUE_BYTES))
		*order = SIGN_OF(str_compare(a->str, b->str), 0);
	else if (alike && value_is_sequence(a))
		return compare_sequences(a, b, order, e);
	else if (!alike || a->kind != VALUE_SET)
		return err_set(
		    e, "%s and %s cannot be put in order", value_type_name(a), value_type_name(b));
	else if (is_subset(a, b) || is_subset(b, a))
		*order = SIGN_OF(a->len, b->len);
	return 0;
}

bool
value_hashable(const struct value *v)
{
	bool hashable = true;

	if (!value_is_container(v))
		return true;
	if (v->kind != VALUE_TUPLE || !value_descend(v))
		return false;
	for (size_t i = 0; hashable && i < v->len; i++)
		hashable = value_hashable(v->items[i]);
	value_ascend();
	return hashable;
}

/* Multiplies by the golden ratio, and folds, so that the low bits depend on all of them. */
static uint64_t
mix(uint64_t word)
{
	word *= 0x9e3779b97f4a7c15;
	return word ^ word >> 32;
}

static size_t
hash_bytes(const void *start, size_t size)
{
	const unsigned char *bytes = start;
	uint64_t hash = size;
	uint64_t word;

	for (; size >= sizeof(word); size -= sizeof(word), bytes += sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = mix(hash ^ word);
	}
	for (word = 0; size > 0; size--)
		word = word << 8 | *bytes++;
	return (size_t)mix(mix(hash ^ word));
}

static size_t
hash_to_depth(const struct value *v, int depth)
{
	size_t hash = v->len;

	if (v->kind == VALUE_STR || v->kind == VALUE_BYTES)
		return hash_bytes(v->str.ptr, v->str.len);
	if (value_is_number(v)) {
		/* Adding zero turns -0.0 into 0.0. */
		double number = value_as_float(v) + 0.0;

		return hash_bytes(&number, sizeof(number));
	}
	for (size_t i = 0; depth > 0 && i < v->len; i++) {
		size_t item = hash_to_depth(v->items[i], depth - 1);

		/* The order of a dict or set does not count. */
		hash = value_is_sequence(v) ? hash * 31 + item :
					      hash + mix(hash_to_depth(v->keys[i], 0) * 31 + item);
	}
	return hash;
}

/* Containers are hashed only to a limited depth, since shared ones could make hashing slow. */
size_t
value_hash(const struct value *v)
{
	return hash_to_depth(v, 2);
}

struct sorting {
	const struct value *keys;
	int direction;
	struct err *err;
	bool failed;
};

static int
compare_positions(const void *left, const void *right, void *context)
{
	struct sorting *s = context;
	size_t a = *(const size_t *)left;
	size_t b = *(const size_t *)right;
	int order = 0;

	if (!s->failed)
		s->failed = value_compare(s->keys->items[a], s->keys->items[b], &order, s->err) < 0;
	return order == 0 || order == VALUE_UNORDERED ? SIGN_OF(a, b) : s->direction * order;
}

struct value *
value_sorted(struct arena *ar, const struct value *items, const struct value *sort_keys,
    bool reverse, struct err *e)
{
	struct sorting s = { sort_keys != NULL ? sort_keys : items, reverse ? -1 : 1, e, false };
	size_t *positions = arena_array(ar, items->len, sizeof(size_t));
	struct value *sorted = list_new(ar);

	for (size_t i = 0; i < items->len; i++)
		positions[i] = i;
	qsort_r(positions, items->len, sizeof(size_t), compare_positions, &s);
	for (size_t i = 0; i < items->len; i++)
		list_add(sorted, items->items[positions[i]]);
	return s.failed ? NULL : sorted;
}

struct value *
value_sorted_keys(struct arena *ar, const struct value *dict)
{
	struct value *keys = dict_keys(ar, dict);
	struct err ignored;
	struct value *sorted = value_sorted(ar, keys, NULL, false, &ignored);

	return sorted != NULL ? sorted : keys;
}
