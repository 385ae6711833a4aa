/* The methods of lists and tuples. */

#include <inttypes.h>
#include <stdint.h>

#include "base/err.h"
#include "base/macros.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/library.h"
#include "jinja/runtime.h"

void
library_reverse(struct value *list)
{
	for (size_t i = 0; i < list->len / 2; i++) {
		struct value *item = list->items[i];

		container_replace(list, i, list->items[list->len - 1 - i]);
		container_replace(list, list->len - 1 - i, item);
	}
}

/* A position as a slice's bound: counted from the end if it is negative, and clamped. */
static size_t
clamp(const struct value *list, int64_t position)
{
	int64_t len = (int64_t)list->len;

	return (size_t)(position < 0 ? MAX_OF(position + len, 0) : MIN_OF(position, len));
}

static struct value *
method_count(struct builtin_call *c)
{
	int64_t count = 0;

	for (size_t i = 0; i < c->arg[0]->len; i++)
		count += value_equal(c->arg[0]->items[i], c->arg[1]);
	return value_int(c->arena, count);
}

static struct value *
method_index(struct builtin_call *c)
{
	const struct value *list = c->arg[0];
	size_t stop = clamp(list, builtin_int(c->arg[3], INT64_MAX));

	for (size_t i = clamp(list, builtin_int(c->arg[2], 0)); i < stop; i++)
		if (value_equal(list->items[i], c->arg[1]))
			return value_int(c->arena, (int64_t)i);
	return err_null(
	    c->err, "%s is not in the %s", value_repr(c->arena, c->arg[1]), value_type_name(list));
}

static struct value *
method_append(struct builtin_call *c)
{
	if (jinja_check_items(c->jinja, (double)c->arg[0]->len + 1) < 0)
		return NULL;
	list_add(c->arg[0], c->arg[1]);
	return value_none();
}

static struct value *
method_extend(struct builtin_call *c)
{
	if (jinja_check_items(c->jinja, (double)c->arg[0]->len + (double)c->arg[1]->len) < 0)
		return NULL;
	list_extend(c->arg[0], c->arg[1]);
	return value_none();
}

static struct value *
method_insert(struct builtin_call *c)
{
	if (jinja_check_items(c->jinja, (double)c->arg[0]->len + 1) < 0)
		return NULL;
	list_insert(c->arg[0], clamp(c->arg[0], c->arg[1]->integer), c->arg[2]);
	return value_none();
}

static struct value *
method_pop(struct builtin_call *c)
{
	struct value *list = c->arg[0];
	int64_t index = builtin_int(c->arg[1], -1);

	if (index < -(int64_t)list->len || index >= (int64_t)list->len)
		return err_null(
		    c->err, "pop: a list of %zu has no item %" PRId64, list->len, index);
	struct value *item = list->items[clamp(list, index)];
	container_remove_at(list, clamp(list, index));
	return item;
}

static struct value *
method_remove(struct builtin_call *c)
{
	const struct value *index = method_index(c);

	if (index == NULL)
		return NULL;
	container_remove_at(c->arg[0], (size_t)index->integer);
	return value_none();
}

static struct value *
method_reverse(struct builtin_call *c)
{
	library_reverse(c->arg[0]);
	return value_none();
}

static struct value *
keys_by_function(struct builtin_call *c, const struct value *items, struct value *function)
{
	struct value *keys = list_new(c->arena);

	for (size_t i = 0; i < items->len; i++) {
		struct value *arguments = list_new(c->arena);

		list_add(arguments, items->items[i]);
		struct value *key = jinja_defined(
		    c->jinja, jinja_call(c->jinja, function, arguments, dict_new(c->arena)));
		if (key == NULL)
			return NULL;
		list_add(keys, key);
	}
	return keys;
}

static struct value *
method_sort(struct builtin_call *c)
{
	/* Sort a copy, because the key function may change the list. */
	const struct value *items = container_clone(c->arena, c->arg[0]);
	const struct value *keys =
	    value_given(c->arg[1]) ? keys_by_function(c, items, c->arg[1]) : items;
	const struct value *sorted = keys == NULL ?
	    NULL :
	    value_sorted(c->arena, items, keys, value_truthy(c->arg[2]), c->err);

	if (sorted == NULL)
		return NULL;
	for (size_t i = 0; i < sorted->len; i++)
		container_replace(c->arg[0], i, sorted->items[i]);
	return value_none();
}

static struct value *
method_clear(struct builtin_call *c)
{
	container_clear(c->arg[0]);
	return value_none();
}

static struct value *
method_copy(struct builtin_call *c)
{
	return container_share(c->arena, c->arg[0]);
}

const struct jinja_builtin library_sequence_methods[] = {
	{ "count", "self value", method_count, 0 },
	{ "index", "self value start:i? stop:i?", method_index, 0 },
	{ 0 },
};

const struct jinja_builtin library_list_methods[] = {
	{ "append", "self object:u", method_append, 0 },
	{ "extend", "self iterable:l", method_extend, 0 },
	{ "insert", "self index:i object:u", method_insert, 0 },
	{ "pop", "self index:i?", method_pop, 0 },
	{ "remove", "self value", method_remove, 0 },
	{ "reverse", "self", method_reverse, 0 },
	{ "sort", "self key? reverse?", method_sort, 0 },
	{ 0 },
};

const struct jinja_builtin library_mutable_methods[] = {
	{ "clear", "self", method_clear, 0 },
	{ "copy", "self", method_copy, 0 },
	{ 0 },
};
