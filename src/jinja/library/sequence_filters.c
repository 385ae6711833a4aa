/* The filters that take a sequence apart, or pick and change its items. */

#include <stdint.h>

#include "base/ascii.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/random.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/library.h"
#include "jinja/library/text.h"
#include "jinja/operators.h"
#include "jinja/runtime.h"

enum {
	REJECTING = 1 << 0,
	BY_ATTRIBUTE = 1 << 1,
};

struct value *
library_generator(struct arena *ar)
{
	struct value *list = list_new(ar);

	list->flavor = FLAVOR_GENERATOR;
	return list;
}

static struct value *
follow_step(struct jinja *j, struct value *item, struct value *key, struct value *fallback)
{
	item = jinja_item(j, item, key);
	return value_given(fallback) && jinja_is_undefined(item) ? fallback : item;
}

struct value *
library_follow(struct jinja *j, struct value *item, struct value *path, struct value *fallback)
{
	struct str name;
	int64_t index;

	if (!value_is(path, VALUE_STR))
		return value_given(path) ? follow_step(j, item, path, fallback) : item;
	for (struct str rest = path->str; item != NULL && str_next_field(&rest, ".", &name);) {
		bool numeric = str_only(name, ASCII_DIGITS) && str_to_int(name, 10, &index);

		item = follow_step(j, item,
		    numeric ? value_int(j->arena, index) : value_str(j->arena, name), fallback);
	}
	return item;
}

static struct value *
items_between(struct arena *ar, const struct value *items, size_t start, size_t end)
{
	struct value *list = list_new(ar);

	for (size_t i = start; i < MIN_OF(end, items->len); i++)
		list_add(list, items->items[i]);
	return list;
}

static struct value *
filter_list(struct builtin_call *c)
{
	struct value *list = container_share(c->arena, c->arg[0]);

	list->kind = VALUE_LIST;
	return list;
}

static struct value *
filter_length(struct builtin_call *c)
{
	const struct value *v = c->arg[0];

	if (value_is_string(v))
		return value_int(c->arena, (int64_t)text_length(v));
	if (!value_is_container(v))
		return err_null(c->err, "%s has no length", value_type_name(v));
	return value_int(c->arena, (int64_t)v->len);
}

static struct value *
item_or_undefined(struct builtin_call *c, size_t index)
{
	return index < c->arg[0]->len ? c->arg[0]->items[index] :
					jinja_undefined(c->jinja, "the sequence is empty");
}

static struct value *
filter_end(struct builtin_call *c)
{
	return item_or_undefined(c, c->variant ? c->arg[0]->len - 1 : 0);
}

static struct value *
filter_random(struct builtin_call *c)
{
	return item_or_undefined(c, (size_t)random_below(MAX_OF(c->arg[0]->len, 1)));
}

static struct value *
filter_items(struct builtin_call *c)
{
	if (jinja_is_undefined(c->arg[0]))
		return library_generator(c->arena);
	if (c->arg[0]->kind != VALUE_DICT)
		return err_null(
		    c->err, "items: a dict is needed, not %s", value_type_name(c->arg[0]));
	return library_view(c->arena, c->arg[0], FLAVOR_GENERATOR);
}

static struct value *
filter_reverse(struct builtin_call *c)
{
	struct value *v = c->arg[0];
	struct value *const backwards[] = { value_none(), value_none(), value_int(c->arena, -1) };
	bool reversible = v->kind != VALUE_SET && v->flavor != FLAVOR_GENERATOR;

	if (v->kind != VALUE_STR && (v = jinja_iterate(c->jinja, v)) == NULL)
		return NULL;
	struct value *reversed = jinja_slice(c->jinja, v, backwards);
	if (reversed != NULL && v->kind != VALUE_STR) {
		reversed->kind = VALUE_LIST;
		reversed->flavor = reversible ? FLAVOR_GENERATOR : FLAVOR_PLAIN;
	}
	return reversed;
}

static struct value *
filter_join(struct builtin_call *c)
{
	struct jinja *j = c->jinja;
	struct value *separator =
	    jinja_text(j, c->arg[1] != NULL ? c->arg[1] : value_text(c->arena, ""));
	struct value *texts = list_new(c->arena);
	struct buf out = buf_new(c->arena);
	bool markup = j->autoescape && separator->flavor == FLAVOR_MARKUP;

	for (size_t i = 0; i < c->arg[0]->len; i++) {
		struct value *text =
		    jinja_text(j, library_follow(j, c->arg[0]->items[i], c->arg[2], NULL));

		if (text == NULL)
			return NULL;
		markup |= j->autoescape && text->flavor == FLAVOR_MARKUP;
		list_add(texts, text);
	}
	if (markup)
		separator = jinja_escape(j, separator);
	for (size_t i = 0; i < texts->len; i++) {
		buf_add(&out, i > 0 ? separator->str : STR(""));
		if (text_add(j, &out,
			(markup ? jinja_escape(j, texts->items[i]) : texts->items[i])->str) < 0)
			return NULL;
	}
	return (markup ? text_markup : value_str)(c->arena, buf_str(&out));
}

static int
check_count(struct builtin_call *c)
{
	if (c->arg[1]->integer < 1)
		return err_set(c->err, "the count must be at least 1");
	return jinja_check_items(c->jinja, (double)c->arg[1]->integer);
}

static struct value *
filter_batch(struct builtin_call *c)
{
	struct value *rows = library_generator(c->arena);
	size_t size = (size_t)c->arg[1]->integer;

	if (check_count(c) < 0)
		return NULL;
	for (size_t start = 0; start < c->arg[0]->len; start += size) {
		struct value *row = items_between(c->arena, c->arg[0], start, start + size);

		while (value_given(c->arg[2]) && row->len < size)
			list_add(row, c->arg[2]);
		list_add(rows, row);
	}
	return rows;
}

static struct value *
filter_slice(struct builtin_call *c)
{
	struct value *columns = library_generator(c->arena);
	size_t count = (size_t)c->arg[1]->integer;

	if (check_count(c) < 0)
		return NULL;
	for (size_t i = 0, start = 0; i < count; i++) {
		bool longer = i < c->arg[0]->len % count;
		size_t end = start + c->arg[0]->len / count + longer;
		struct value *column = items_between(c->arena, c->arg[0], start, end);

		if (value_given(c->arg[2]) && !longer)
			list_add(column, c->arg[2]);
		list_add(columns, column);
		start = end;
	}
	return columns;
}

/* Removes the first of the positional arguments. */
static struct value *
shift(struct builtin_call *c, const char *what)
{
	if (c->arg[1]->len == 0)
		return err_null(c->err, "the name of %s is missing", what);
	struct value *first = c->arg[1]->items[0];
	container_remove_at(c->arg[1], 0);
	return jinja_defined(c->jinja, first);
}

static const struct jinja_builtin *
shift_builtin(struct builtin_call *c, enum builtin_role role)
{
	const struct value *name = jinja_text(c->jinja, shift(c, "a filter"));

	return name == NULL ? NULL : builtin_require(c->jinja, role, name->str.ptr);
}

/* The input's items. A false input, such as None, is empty. Copied, as a filter may change it. */
static const struct value *
input_items(struct builtin_call *c)
{
	const struct value *items =
	    value_truthy(c->arg[0]) ? jinja_iterate(c->jinja, c->arg[0]) : list_new(c->arena);

	return items == NULL ? NULL : container_clone(c->arena, items);
}

static struct value *
filter_map(struct builtin_call *c)
{
	const struct value *items = input_items(c);
	struct value *mapped = library_generator(c->arena);
	struct value *path = c->arg[1]->len == 0 ? dict_take(c->arg[2], "attribute") : NULL;
	struct value *fallback = path != NULL ? dict_take(c->arg[2], "default") : NULL;
	const struct jinja_builtin *filter = NULL;

	if (items == NULL || items->len == 0)
		return items == NULL ? NULL : mapped;
	if (path != NULL && c->arg[2]->len > 0)
		return err_null(
		    c->err, "map: there is no argument '%s'", c->arg[2]->keys[0]->str.ptr);
	if (path == NULL && (filter = shift_builtin(c, BUILTIN_FILTER)) == NULL)
		return NULL;
	for (size_t i = 0; i < items->len; i++) {
		struct value *item = filter == NULL ?
		    library_follow(c->jinja, items->items[i], path, fallback) :
		    builtin_run(c->jinja, filter, items->items[i], c->arg[1], c->arg[2]);

		if (item == NULL)
			return NULL;
		list_add(mapped, item);
	}
	return mapped;
}

static struct value *
filter_select(struct builtin_call *c)
{
	const struct value *items = input_items(c);
	struct value *chosen = library_generator(c->arena);
	struct value *path = NULL;
	const struct jinja_builtin *test = NULL;

	if (items == NULL || items->len == 0)
		return items == NULL ? NULL : chosen;
	if (c->variant & BY_ATTRIBUTE && (path = shift(c, "an attribute")) == NULL)
		return NULL;
	if (c->arg[1]->len > 0 && (test = shift_builtin(c, BUILTIN_TEST)) == NULL)
		return NULL;
	for (size_t i = 0; i < items->len; i++) {
		struct value *tested = library_follow(c->jinja, items->items[i], path, NULL);

		if (tested != NULL && test != NULL)
			tested = builtin_run(c->jinja, test, tested, c->arg[1], c->arg[2]);
		int holds = jinja_truth(c->jinja, tested);
		if (holds < 0)
			return NULL;
		if (holds != (c->variant & REJECTING))
			list_add(chosen, items->items[i]);
	}
	return chosen;
}

const struct jinja_builtin library_sequence_filters[] = {
	{ "batch", "value:l linecount:i fill_with?", filter_batch, 0 },
	{ "count", "obj", filter_length, 0 },
	{ "first", "seq:l", filter_end, false },
	{ "items", "value:u", filter_items, 0 },
	{ "join", "value:l d? attribute?", filter_join, 0 },
	{ "last", "seq:l", filter_end, true },
	{ "length", "obj", filter_length, 0 },
	{ "list", "value:l", filter_list, 0 },
	{ "map", "value *args **kwargs", filter_map, 0 },
	{ "random", "seq:l", filter_random, 0 },
	{ "reject", "value *args **kwargs", filter_select, REJECTING },
	{ "rejectattr", "value *args **kwargs", filter_select, REJECTING | BY_ATTRIBUTE },
	{ "reverse", "value", filter_reverse, 0 },
	{ "select", "value *args **kwargs", filter_select, 0 },
	{ "selectattr", "value *args **kwargs", filter_select, BY_ATTRIBUTE },
	{ "slice", "value:l slices:i fill_with?", filter_slice, 0 },
	{ 0 },
};
