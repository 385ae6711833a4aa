/* The filters that treat lists as sets, or sum them up. */

#include <stdint.h>

#include "base/err.h"
#include "base/macros.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/library.h"
#include "jinja/library/number.h"
#include "jinja/library/text.h"
#include "jinja/operators.h"
#include "jinja/runtime.h"
#include "sls/filters/filters.h"

/* Whether the result is a set. Salt returns a set for a hashable input, and otherwise a list. */
static bool
becomes_set(const struct value *v)
{
	if (v->kind == VALUE_LIST)
		return v->flavor == FLAVOR_GENERATOR || v->flavor == FLAVOR_RANGE ||
		    v->flavor == FLAVOR_VALUES;
	return v->kind != VALUE_DICT && v->kind != VALUE_SET;
}

static struct value *
distinct(struct builtin_call *c, struct value *v)
{
	const struct value *items = jinja_iterate(c->jinja, v);
	struct value *seen = container_new(c->arena, VALUE_SET);

	for (size_t i = 0; items != NULL && i < items->len; i++) {
		if (jinja_defined(c->jinja, items->items[i]) == NULL)
			return NULL;
		set_add(seen, items->items[i]);
	}
	return items != NULL ? dict_keys(c->arena, seen) : NULL;
}

/* Adds those items of `from` to `list` that are in `other`, or those that are not. */
static int
add_those(struct builtin_call *c, struct value *list, struct value *from, bool inside,
    struct value *other)
{
	const struct value *items = jinja_iterate(c->jinja, from);
	struct value *members = container_new(c->arena, VALUE_SET);

	for (size_t i = 0; value_is_sequence(other) && i < other->len; i++)
		set_add(members, other->items[i]);
	for (size_t i = 0; items != NULL && i < items->len; i++) {
		int found = value_is_sequence(other) ?
		    dict_find(members, items->items[i]) != NULL :
		    jinja_compare(c->jinja, OP_IN, items->items[i], other);

		if (found < 0)
			return -1;
		if (found == inside)
			list_add(list, items->items[i]);
	}
	return items != NULL ? 0 : -1;
}

static struct value *
filter_unique(struct builtin_call *c)
{
	return becomes_set(c->arg[0]) ? library_set(c->jinja, c->arg[0]) : distinct(c, c->arg[0]);
}

enum set_operation {
	UNION,
	INTERSECTION,
	DIFFERENCE,
	SYMMETRIC_DIFFERENCE,
};

static struct value *
filter_set_operation(struct builtin_call *c)
{
	struct value *left = c->arg[0];
	struct value *right = c->arg[1];
	struct value *items = list_new(c->arena);
	bool sets = becomes_set(left) && becomes_set(right);

	if (sets &&
	    ((left = library_set(c->jinja, left)) == NULL ||
		(right = library_set(c->jinja, right)) == NULL))
		return NULL;
	if (c->variant == UNION && !sets)
		return distinct(c, jinja_arithmetic(c->jinja, OP_ADD, left, right));
	if (c->variant == UNION)
		list_extend(items, left);
	else if (add_those(c, items, left, c->variant == INTERSECTION, right) < 0)
		return NULL;
	if ((c->variant == UNION || c->variant == SYMMETRIC_DIFFERENCE) &&
	    add_those(c, items, right, false, left) < 0)
		return NULL;
	return sets ? library_set(c->jinja, items) : distinct(c, items);
}

static struct value *
filter_compare_lists(struct builtin_call *c)
{
	struct value *changes = dict_new(c->arena);
	struct value *added = list_new(c->arena);
	struct value *removed = list_new(c->arena);

	if (add_those(c, added, c->arg[1], false, c->arg[0]) < 0 ||
	    add_those(c, removed, c->arg[0], false, c->arg[1]) < 0)
		return NULL;
	if (added->len > 0)
		dict_set(changes, "new", added);
	if (removed->len > 0)
		dict_set(changes, "old", removed);
	return changes;
}

static struct value *
filter_extreme(struct builtin_call *c)
{
	const struct value *items = c->arg[0];

	if (items->len == 0)
		return err_null(c->err, "the sequence is empty");
	struct value *best = items->items[0];
	for (size_t i = 1; i < items->len; i++) {
		int better =
		    jinja_compare(c->jinja, (enum jinja_op)c->variant, items->items[i], best);

		if (better < 0)
			return NULL;
		if (better)
			best = items->items[i];
	}
	return best;
}

static struct value *
filter_avg(struct builtin_call *c)
{
	struct value *total = value_int(c->arena, 0);
	double real;

	if (number_to_float(c->arena, c->arg[0], &real))
		return value_float(c->arena, real);
	const struct value *items = jinja_iterate(c->jinja, c->arg[0]);
	for (size_t i = 0; items != NULL && total != NULL && i < items->len; i++)
		total = jinja_arithmetic(c->jinja, OP_ADD, total, items->items[i]);
	if (items == NULL || total == NULL)
		return NULL;
	return jinja_arithmetic(
	    c->jinja, OP_DIVIDE, total, value_int(c->arena, (int64_t)items->len));
}

static bool
is_iterable(const struct value *v)
{
	return value_is_container(v) || v->kind == VALUE_BYTES;
}

static int
flatten_into(struct builtin_call *c, struct value *flat, struct value *nested, int64_t levels)
{
	const struct value *items = jinja_iterate(c->jinja, nested);
	int rc = 0;

	if (items == NULL)
		return -1;
	if (!value_descend(items))
		return value_check_walk(c->err);
	for (size_t i = 0; rc == 0 && i < items->len; i++) {
		struct value *item = items->items[i];
		bool null = !value_given(item) || value_is_text(item, "None") ||
		    value_is_text(item, "null");

		if (is_iterable(item) && levels > 0)
			rc = flatten_into(c, flat, item, levels - 1);
		else if (!null || value_truthy(c->arg[2]))
			list_add(flat, item);
	}
	value_ascend();
	return rc < 0 ? -1 : jinja_check_items(c->jinja, (double)flat->len);
}

static struct value *
filter_flatten(struct builtin_call *c)
{
	struct value *flat = list_new(c->arena);

	return flatten_into(c, flat, c->arg[0], builtin_int(c->arg[1], INT64_MAX)) < 0 ? NULL :
											 flat;
}

static struct value *
filter_exactly_true(struct builtin_call *c)
{
	int64_t count = 0;

	for (size_t i = 0; i < c->arg[0]->len; i++) {
		int truth = jinja_truth(c->jinja, c->arg[0]->items[i]);

		if (truth < 0)
			return NULL;
		count += truth;
	}
	return value_bool(count == MAX_OF(builtin_int(c->arg[1], 1), 0));
}

static struct value *
filter_substring_in_list(struct builtin_call *c)
{
	int found = 0;

	for (size_t i = 0; found == 0 && i < c->arg[1]->len; i++)
		found = jinja_compare(c->jinja, OP_IN, c->arg[0], c->arg[1]->items[i]);
	return found < 0 ? NULL : value_bool(found);
}

static struct value *
filter_sorted_ignorecase(struct builtin_call *c)
{
	struct value *keys = list_new(c->arena);

	for (size_t i = 0; i < c->arg[0]->len; i++) {
		if (filters_check_string(c, c->arg[0]->items[i]) < 0)
			return NULL;
		list_add(keys, text_restyle(c->arena, c->arg[0]->items[i], STYLE_LOWER));
	}
	return value_sorted(c->arena, c->arg[0], keys, false, c->err);
}

static struct value *
filter_sequence(struct builtin_call *c)
{
	struct value *list = list_new(c->arena);

	list_add(list, c->arg[0]);
	return value_is_container(c->arg[0]) ? c->arg[0] : list;
}

static struct value *
filter_is_list(struct builtin_call *c)
{
	return value_bool(c->arg[0]->kind == VALUE_LIST && c->arg[0]->flavor == FLAVOR_PLAIN);
}

static struct value *
filter_is_iter(struct builtin_call *c)
{
	return value_bool(is_iterable(c->arg[0]));
}

const struct jinja_builtin salt_list_filters[] = {
	{ "avg", "lst", filter_avg, 0 },
	{ "compare_lists", "old new", filter_compare_lists, 0 },
	{ "difference", "lst1 lst2", filter_set_operation, DIFFERENCE },
	{ "exactly_n_true", "iterable:l amount:i?", filter_exactly_true, 0 },
	{ "exactly_one_true", "iterable:l", filter_exactly_true, 0 },
	{ "flatten", "data levels:i? preserve_nulls?", filter_flatten, 0 },
	{ "intersect", "lst1 lst2", filter_set_operation, INTERSECTION },
	{ "is_iter", "thing", filter_is_iter, 0 },
	{ "is_list", "value:u", filter_is_list, 0 },
	{ "max", "obj:l", filter_extreme, OP_GREATER },
	{ "min", "obj:l", filter_extreme, OP_LESS },
	{ "sequence", "data:u", filter_sequence, 0 },
	{ "sorted_ignorecase", "to_sort:l", filter_sorted_ignorecase, 0 },
	{ "substring_in_list", "string_to_search_for list_to_search:l", filter_substring_in_list,
	    0 },
	{ "symmetric_difference", "lst1 lst2", filter_set_operation, SYMMETRIC_DIFFERENCE },
	{ "union", "lst1 lst2", filter_set_operation, UNION },
	{ "unique", "values", filter_unique, 0 },
	{ 0 },
};

const struct jinja_builtin salt_list_tests[] = {
	{ "list", "value:u", filter_is_list, 0 },
	{ 0 },
};
