/* The methods of dicts. */

#include "base/err.h"
#include "data/container.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/library.h"
#include "jinja/runtime.h"

static struct value *
or_none(struct value *v)
{
	return v != NULL ? v : value_none();
}

static struct value *
method_get(struct builtin_call *c)
{
	if (jinja_check_key(c->jinja, c->arg[1]) < 0)
		return NULL;
	struct value *found = dict_find(c->arg[0], c->arg[1]);
	return found != NULL ? found : or_none(c->arg[2]);
}

static struct value *
method_setdefault(struct builtin_call *c)
{
	struct value *item = method_get(c);

	if (item != NULL)
		dict_put(c->arg[0], c->arg[1], item);
	return item;
}

static struct value *
method_pop(struct builtin_call *c)
{
	struct value *item = method_get(c);

	if (item == NULL)
		return NULL;
	size_t index = dict_index(c->arg[0], c->arg[1]);
	if (index == CONTAINER_NOT_FOUND && c->arg[2] == NULL)
		return jinja_defined(c->jinja, jinja_missing(c->jinja, c->arg[0], c->arg[1]));
	container_remove_at(c->arg[0], index);
	return item;
}

static bool
wants_last(const struct value *argument)
{
	return argument == NULL || value_truthy(argument);
}

static struct value *
method_popitem(struct builtin_call *c)
{
	struct value *dict = c->arg[0];

	if (dict->len == 0)
		return err_null(c->err, "popitem: the dict is empty");
	size_t index = wants_last(c->arg[1]) ? dict->len - 1 : 0;
	struct value *pair = tuple_pair(c->arena, dict->keys[index], dict->items[index]);
	container_remove_at(dict, index);
	return pair;
}

static struct value *
method_move_to_end(struct builtin_call *c)
{
	struct value *dict = c->arg[0];
	bool last = wants_last(c->arg[2]);

	c->arg[2] = NULL;
	struct value *item = method_pop(c);
	if (item == NULL)
		return NULL;
	const struct value *others = last ? NULL : container_clone(c->arena, dict);
	if (!last)
		container_clear(dict);
	dict_put(dict, c->arg[1], item);
	dict_extend(dict, others);
	return value_none();
}

static struct value *
method_update(struct builtin_call *c)
{
	if (c->arg[1]->len > 1)
		return err_null(c->err, "update takes at most one value, and keywords");
	if (c->arg[1]->len == 1 && jinja_update(c->jinja, c->arg[0], c->arg[1]->items[0]) < 0)
		return NULL;
	dict_extend(c->arg[0], c->arg[2]);
	return value_none();
}

static struct value *
method_fromkeys(struct builtin_call *c)
{
	struct value *dict = dict_new(c->arena);

	dict->flavor = c->arg[0]->flavor;
	for (size_t i = 0; i < c->arg[1]->len; i++) {
		if (jinja_check_key(c->jinja, c->arg[1]->items[i]) < 0)
			return NULL;
		dict_put(dict, c->arg[1]->items[i], or_none(c->arg[2]));
	}
	return dict;
}

struct value *
library_view(struct arena *ar, const struct value *dict, enum value_flavor flavor)
{
	struct value *view = list_new(ar);

	view->flavor = flavor;
	for (size_t i = 0; i < dict->len; i++) {
		if (flavor == FLAVOR_KEYS)
			list_add(view, dict->keys[i]);
		else if (flavor == FLAVOR_VALUES)
			list_add(view, dict->items[i]);
		else
			list_add(view, tuple_pair(ar, dict->keys[i], dict->items[i]));
	}
	return view;
}

static struct value *
method_view(struct builtin_call *c)
{
	return library_view(c->arena, c->arg[0], (enum value_flavor)c->variant);
}

const struct jinja_builtin library_dict_methods[] = {
	{ "fromkeys", "self iterable:l value:u?", method_fromkeys, 0 },
	{ "get", "self key default:u?", method_get, 0 },
	{ "items", "self", method_view, FLAVOR_ITEMS },
	{ "keys", "self", method_view, FLAVOR_KEYS },
	{ "pop", "self key default:u?", method_pop, 0 },
	{ "popitem", "self last?", method_popitem, 0 },
	{ "setdefault", "self key default:u?", method_setdefault, 0 },
	{ "update", "self *other **keywords", method_update, 0 },
	{ "values", "self", method_view, FLAVOR_VALUES },
	{ 0 },
};

const struct jinja_builtin library_ordered_methods[] = {
	{ "move_to_end", "self key last?", method_move_to_end, 0 },
	{ 0 },
};
