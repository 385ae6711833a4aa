/* Python's zip() and itertools. */

#include <stdint.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/container.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/library.h"
#include "jinja/runtime.h"
#include "sls/filters/filters.h"

enum selection {
	COMBINATIONS,
	WITH_REPLACEMENT,
	PERMUTATIONS,
};

/* Each of the positional arguments, as the items that it holds. */
static struct value *
iterate_each(struct builtin_call *c)
{
	struct value *pools = list_new(c->arena);

	for (size_t i = 0; i < c->arg[0]->len; i++) {
		struct value *items = jinja_iterate(c->jinja, c->arg[0]->items[i]);

		if (items == NULL)
			return NULL;
		list_add(pools, items);
	}
	return pools;
}

static struct value *
add_row(struct builtin_call *c, struct value *rows, size_t width)
{
	struct value *row = container_new(c->arena, VALUE_TUPLE);

	list_add(rows, row);
	return jinja_check_items(c->jinja, (double)rows->len * ((double)width + 1)) < 0 ? NULL :
											  row;
}

static struct value *
filter_zip(struct builtin_call *c)
{
	const struct value *pools = iterate_each(c);
	struct value *filling = c->arg[1] != NULL ? c->arg[1] : value_none();
	struct value *rows = library_generator(c->arena);
	size_t shortest = SIZE_MAX;
	size_t longest = 0;

	if (pools == NULL)
		return NULL;
	for (size_t i = 0; i < pools->len; i++) {
		shortest = MIN_OF(shortest, pools->items[i]->len);
		longest = MAX_OF(longest, pools->items[i]->len);
	}
	if (!c->variant && value_truthy(c->arg[1]) && shortest < longest)
		return err_null(c->err, "zip: the sequences differ in length");
	for (size_t at = 0; at < (c->variant ? longest : MIN_OF(shortest, longest)); at++) {
		struct value *row = add_row(c, rows, pools->len);

		if (row == NULL)
			return NULL;
		for (size_t i = 0; i < pools->len; i++)
			list_add(
			    row, at < pools->items[i]->len ? pools->items[i]->items[at] : filling);
	}
	return rows;
}

static struct value *
filter_compress(struct builtin_call *c)
{
	struct value *kept = library_generator(c->arena);

	for (size_t i = 0; i < MIN_OF(c->arg[0]->len, c->arg[1]->len); i++) {
		int truth = jinja_truth(c->jinja, c->arg[1]->items[i]);

		if (truth < 0)
			return NULL;
		if (truth)
			list_add(kept, c->arg[0]->items[i]);
	}
	return kept;
}

static int
check_width(struct builtin_call *c, double width)
{
	return width < 0 ? err_set(c->err, "the count cannot be negative") :
			   jinja_check_items(c->jinja, width);
}

static struct value *
filter_product(struct builtin_call *c)
{
	const struct value *pools = iterate_each(c);
	struct value *rows = library_generator(c->arena);
	int64_t repeat = builtin_int(c->arg[1], 1);

	if (pools == NULL || check_width(c, (double)repeat * (double)pools->len) < 0)
		return NULL;
	size_t width = (size_t)repeat * pools->len;
	size_t *chosen = arena_array(c->arena, width + 1, sizeof(size_t));
	size_t place;

	for (size_t i = 0; i < MIN_OF(width, pools->len); i++)
		if (pools->items[i]->len == 0)
			return rows;
	do {
		struct value *row = add_row(c, rows, width);

		if (row == NULL)
			return NULL;
		for (size_t i = 0; i < width; i++)
			list_add(row, pools->items[i % pools->len]->items[chosen[i]]);
		for (place = width; place > 0 &&
		     ++chosen[place - 1] == pools->items[(place - 1) % pools->len]->len;
		     place--)
			chosen[place - 1] = 0;
	} while (place > 0);
	return rows;
}

/* Moves `chosen`, the first `width` of `count` positions, on to the next combination. */
static bool
next_combination(size_t *chosen, size_t width, size_t count, bool with_replacement)
{
	size_t step = !with_replacement;
	size_t place = width;

	while (place > 0 && chosen[place - 1] + step * (width - place) == count - 1)
		place--;
	if (place == 0)
		return false;
	for (chosen[place - 1]++; place < width; place++)
		chosen[place] = chosen[place - 1] + step;
	return true;
}

static void
swap(size_t *a, size_t *b)
{
	size_t kept = *a;

	*a = *b;
	*b = kept;
}

static void
reverse_from(size_t *positions, size_t start, size_t end)
{
	while (start + 1 < end)
		swap(&positions[start++], &positions[--end]);
}

/*
 * Moves to the next permutation of `width` out of `count` positions. The unused positions are first
 * put in descending order, so that the next permutation of them all changes the first `width`.
 */
static bool
next_permutation(size_t *chosen, size_t width, size_t count)
{
	size_t pivot = count > 0 ? count - 1 : 0;
	size_t larger = pivot;

	reverse_from(chosen, width, count);
	while (pivot > 0 && chosen[pivot - 1] > chosen[pivot])
		pivot--;
	if (pivot == 0)
		return false;
	while (chosen[larger] < chosen[pivot - 1])
		larger--;
	swap(&chosen[pivot - 1], &chosen[larger]);
	reverse_from(chosen, pivot, count);
	return true;
}

static struct value *
filter_selections(struct builtin_call *c)
{
	const struct value *pool = c->arg[0];
	struct value *rows = library_generator(c->arena);
	int64_t wanted = builtin_int(c->arg[1], (int64_t)pool->len);
	size_t width = (size_t)wanted;
	bool repeats = c->variant == WITH_REPLACEMENT;

	if (check_width(c, (double)wanted) < 0)
		return NULL;
	if (width > pool->len && (!repeats || pool->len == 0))
		return rows;
	size_t *chosen = arena_array(c->arena, MAX_OF(width, pool->len) + 1, sizeof(size_t));
	for (size_t i = 0; !repeats && i < pool->len; i++)
		chosen[i] = i;
	do {
		struct value *row =
		    add_row(c, rows, c->variant == PERMUTATIONS ? pool->len : width);

		if (row == NULL)
			return NULL;
		for (size_t i = 0; i < width; i++)
			list_add(row, pool->items[chosen[i]]);
	} while (c->variant == PERMUTATIONS ? next_permutation(chosen, width, pool->len) :
					      next_combination(chosen, width, pool->len, repeats));
	return rows;
}

const struct jinja_builtin salt_combination_filters[] = {
	{ "combinations", "iterable:l r:i", filter_selections, COMBINATIONS },
	{ "combinations_with_replacement", "iterable:l r:i", filter_selections, WITH_REPLACEMENT },
	{ "compress", "data:l selectors:l", filter_compress, 0 },
	{ "permutations", "iterable:l r:i?", filter_selections, PERMUTATIONS },
	{ "product", "*iterables repeat:i?", filter_product, 0 },
	{ "zip", "*iterables strict?", filter_zip, false },
	{ "zip_longest", "*iterables fillvalue?", filter_zip, true },
	{ 0 },
};
