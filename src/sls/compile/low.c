/* Turns high data into the ordered list of states to run. */

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/host/location.h"

/* Salt's numbers: they show in state.show_lowstate, and trees set their own beside them. */
#define UNORDERED_GAP 100
#define LAST_ORDER 1000000
#define NAMES_PER_ORDER 10000.0

struct sortable {
	struct low low;
	size_t name_number; /* from 1, for one of `names` */
	double order;
	const char *tie_breaker;
	size_t position;
};

struct builder {
	struct arena *arena;
	struct sortable *items;
	size_t len;
	size_t capacity;
};

static void
add_state(struct builder *b, struct value *data, struct value *function, const struct value *at,
    size_t name_number)
{
	dict_set(data, "fun", function);
	b->items = arena_reserve(b->arena, b->items, b->len, &b->capacity, sizeof(*b->items));
	b->items[b->len] = (struct sortable){
		.low = { data, at }, .name_number = name_number, .position = b->len
	};
	b->len++;
}

static void
add_arguments(struct arena *ar, struct value *data, const struct value *argument)
{
	for (size_t i = 0; argument->kind == VALUE_DICT && i < argument->len; i++) {
		struct value *key = argument->keys[i];

		/* These mean something else to a low state, and an Ansible module may need them. */
		if (value_is_text(dict_get(data, "state"), "ansible") &&
		    str_among(key->str.ptr, "name state fun"))
			dict_set(data, str_printf(ar, "m_%s", key->str.ptr), argument->items[i]);
		/* A name that is not text leaves the ID as the name, as in Salt. */
		if (!str_among(key->str.ptr, "names state __id__ __sls__") &&
		    (!value_is_text(key, "name") || argument->items[i]->kind == VALUE_STR))
			dict_put(data, key, argument->items[i]);
	}
}

static void
add_named(struct builder *b, const struct value *shared, const struct value *names,
    struct value *function, const struct value *at)
{
	struct value *seen = container_new(b->arena, VALUE_SET);

	for (size_t i = 0; i < names->len; i++) {
		struct value *entry = names->items[i];
		struct value *data = container_clone(b->arena, shared);
		struct value *identity = value_text(b->arena, value_repr(b->arena, entry));

		if (dict_find(seen, identity) != NULL)
			continue;
		set_add(seen, identity);
		dict_set(data, "name", entry->kind == VALUE_DICT ? entry->keys[0] : entry);
		if (value_is_text(dict_get(data, "state"), "ansible"))
			dict_set(data, "m_name", dict_get(data, "name"));
		for (size_t k = 0; entry->kind == VALUE_DICT && k < entry->items[0]->len; k++)
			add_arguments(b->arena, data, entry->items[0]->items[k]);
		add_state(b, data, function, at, seen->len);
	}
}

static void
add_module(struct builder *b, struct value *id, const struct value *body, size_t index)
{
	const struct value *arguments = body->items[index];
	const struct value *at = body->keys[index]->origin != NULL ? body->keys[index] : id;
	struct value *data = dict_new_ordered(b->arena);
	struct value *names = list_new(b->arena);
	struct value *function = NULL;

	dict_set(data, "state", body->keys[index]);
	dict_set(data, "name", id);
	dict_set(data, "__sls__", dict_get(body, "__sls__"));
	dict_set(data, "__env__", dict_get(body, "__env__"));
	dict_set(data, "__id__", id);
	for (size_t i = 0; i < arguments->len; i++) {
		if (arguments->items[i]->kind == VALUE_STR)
			function = arguments->items[i];
		add_arguments(b->arena, data, arguments->items[i]);
		list_extend(names, dict_get(arguments->items[i], "names"));
	}
	if (function == NULL && str_among(body->keys[index]->str.ptr, "require watch"))
		return;
	/* As in Salt, that fails this state alone. */
	if (function == NULL)
		function = value_text(b->arena, "__call__");
	if (names->len > 0)
		add_named(b, data, names, function, at);
	else
		add_state(b, data, function, at, 0);
}

/* The order of states that have none: a little after the last that has one. */
static int64_t
default_order(const struct builder *b)
{
	int64_t after_all = 1;

	for (size_t i = 0; i < b->len; i++) {
		int64_t order = dict_int(b->items[i].low.data, "order", 0);

		if (order >= after_all)
			after_all = MIN_OF(order, INT64_MAX / 2) + UNORDERED_GAP;
	}
	return after_all;
}

static void
settle_order(struct arena *ar, struct sortable *s, int64_t unordered)
{
	struct value *data = s->low.data;
	struct value *order = dict_get(data, "order");

	if (value_is_text(order, "first"))
		order = value_int(ar, 0);
	else if (!value_is_number(order) || isnan(value_as_float(order)))
		order = value_int(ar, unordered + (value_is_text(order, "last") ? LAST_ORDER : 0));
	if (s->name_number > 0)
		order = value_float(
		    ar, value_as_float(order) + (double)s->name_number / NAMES_PER_ORDER);
	if (order->kind == VALUE_INT && order->integer < 0)
		order = value_int(ar, unordered + LAST_ORDER + order->integer);
	else if (value_as_float(order) < 0)
		order = value_float(ar, (double)(unordered + LAST_ORDER) + value_as_float(order));
	dict_set(data, "order", order);
	s->order = value_as_float(order);
	s->tie_breaker = str_printf(ar, "%s%s%s", dict_text(data, "state"),
	    value_show_text(ar, dict_get(data, "name")), dict_text(data, "fun"));
}

static int
compare_states(const void *left, const void *right)
{
	const struct sortable *a = left;
	const struct sortable *b = right;

	if (a->order != b->order)
		return a->order < b->order ? -1 : 1;
	int by_text = strcmp(a->tie_breaker, b->tie_breaker);
	return by_text != 0 ? by_text : (a->position > b->position) - (a->position < b->position);
}

struct lows
high_to_lows(const struct high *high)
{
	struct builder b = { .arena = high->arena };

	for (size_t i = 0; i < high->ids->len; i++) {
		const struct value *body = high->ids->items[i];

		for (size_t m = 0; m < body->len && high_is_module(high->ids->keys[i]); m++)
			if (high_is_module(body->keys[m]))
				add_module(&b, high->ids->keys[i], body, m);
	}
	int64_t unordered = default_order(&b);
	struct lows lows = { arena_array(b.arena, b.len, sizeof(struct low)), b.len };

	for (size_t i = 0; i < b.len; i++)
		settle_order(b.arena, &b.items[i], unordered);
	if (b.len > 0)
		qsort(b.items, b.len, sizeof(*b.items), compare_states);
	for (size_t i = 0; i < b.len; i++)
		lows.items[i] = b.items[i].low;
	return lows;
}

struct value *
high_describe(struct arena *ar, const struct low *state, const char *text)
{
	return value_printf(ar, "%s: ID '%s': %s",
	    location_of_key(ar, state->declared_at, "the command line"),
	    dict_text(state->data, "__id__"), text);
}
