#include "data/container.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/library.h"
#include "jinja/runtime.h"

static struct value *
method_get(struct builtin_call *c)
{
	if (jinja_check_key(c->jinja, c->arg[1]) < 0)
		return NULL;
	struct value *found = dict_find(c->arg[0], c->arg[1]);
	if (found != NULL)
		return found;
	return c->arg[2] != NULL ? c->arg[2] : value_none();
}

static struct value *
method_view(struct builtin_call *c)
{
	const struct value *dict = c->arg[0];
	struct value *view = list_new(c->arena);

	view->flavor = (enum value_flavor)c->variant;
	for (size_t i = 0; i < dict->len; i++) {
		if (view->flavor == FLAVOR_ITEMS)
			list_add(view, tuple_pair(c->arena, dict->keys[i], dict->items[i]));
		else
			list_add(
			    view, view->flavor == FLAVOR_KEYS ? dict->keys[i] : dict->items[i]);
	}
	return view;
}

const struct jinja_builtin library_dict_methods[] = {
	{ "get", "self key default:u?", method_get, 0 },
	{ "items", "self", method_view, FLAVOR_ITEMS },
	{ "keys", "self", method_view, FLAVOR_KEYS },
	{ "values", "self", method_view, FLAVOR_VALUES },
	{ 0 },
};
