/* Checks that each declaration has the form that the later steps rely on. */

#include <string.h>

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/compile/requisites.h"
#include "sls/host/location.h"

/* One module of one ID, while it is checked. */
struct checked {
	struct high *high;
	struct arena *arena;
	const struct value *id;
	const struct value *module;
};

#define COMPLAIN(c, key, fmt, ...) \
	location_add_error((c)->arena, (c)->high->errors, (key)->origin != NULL ? (key) : (c)->id, \
	    "ID %s: " fmt, value_repr((c)->arena, (c)->id), __VA_ARGS__)

static bool
is_reference(const struct value *v)
{
	if (v->kind == VALUE_DICT)
		return v->len > 0 && v->keys[0]->kind == VALUE_STR &&
		    !value_is_container(v->items[0]);
	return v->kind == VALUE_STR;
}

static void
check_requisite(const struct checked *c, const struct value *key, struct value *references)
{
	const char *kind = key->str.ptr;
	bool must_be_list = str_among(kind, "require watch prereq onchanges");

	if (references->kind != VALUE_LIST &&
	    (must_be_list || (value_given(references) && references->kind != VALUE_DICT))) {
		COMPLAIN(c, key, "%s must be a list, with items such as '- pkg: name'", kind);
		return;
	}
	references = list_of(c->arena, references);
	for (size_t i = 0; i < references->len; i++) {
		const struct value *reference = references->items[i];

		if (!is_reference(reference)) {
			COMPLAIN(c, key, "%s holds %s, which is neither an ID nor 'module: ID'",
			    kind, value_repr(c->arena, reference));
		} else if (reference->kind == VALUE_DICT &&
		    strchr(reference->keys[0]->str.ptr, '.') != NULL &&
		    (must_be_list || str_ends(key->str, "_in"))) {
			const char *written = reference->keys[0]->str.ptr;

			COMPLAIN(c, reference->keys[0],
			    "a requisite names a module without its function: '%.*s', not '%s'",
			    (int)strcspn(written, "."), written, written);
		}
	}
}

static void check_argument(const struct checked *, const struct value *argument);

static void
check_names(const struct checked *c, const struct value *key, const struct value *names)
{
	if (names->kind != VALUE_LIST) {
		COMPLAIN(c, key, "names must be a list, not a %s", value_type_name(names));
		return;
	}
	for (size_t i = 0; i < names->len; i++) {
		const struct value *entry = names->items[i];
		const struct value *arguments =
		    entry->kind == VALUE_DICT && entry->len == 1 ? entry->items[0] : NULL;

		if (!value_is_container(entry))
			continue;
		if (arguments == NULL || arguments->kind != VALUE_LIST)
			COMPLAIN(c, key,
			    "%s in names is neither a name nor a name with a list of arguments",
			    value_repr(c->arena, entry));
		for (size_t k = 0; arguments != NULL && k < arguments->len; k++)
			check_argument(c, arguments->items[k]);
	}
}

static void
check_argument(const struct checked *c, const struct value *argument)
{
	for (size_t i = 0; argument->kind == VALUE_DICT && i < argument->len; i++) {
		const struct value *key = argument->keys[i];

		if (key->kind != VALUE_STR) {
			COMPLAIN(c, key, "the name of an argument must be text; quote %s",
			    value_repr(c->arena, key));
		} else if (str_among(key->str.ptr, REQUISITES_FORWARD " " REQUISITES_REVERSED)) {
			check_requisite(c, key, argument->items[i]);
			if (i == 0 && argument->len > 1 &&
			    str_among(key->str.ptr, "require watch prereq onchanges"))
				COMPLAIN(c, argument->keys[1], "%s needs a '- ' of its own",
				    value_repr(c->arena, argument->keys[1]));
		} else if (value_is_text(key, "names")) {
			check_names(c, key, argument->items[i]);
		}
	}
}

static void
check_arguments(const struct checked *c, const struct value *arguments)
{
	const char *module = value_repr(c->arena, c->module);
	const struct value *function = NULL;

	if (c->module->kind != VALUE_STR) {
		COMPLAIN(c, c->module, "%s is not the name of a state function", module);
		return;
	}
	if (arguments->kind != VALUE_LIST) {
		COMPLAIN(c, c->module, "%s %s", module,
		    value_given(arguments) ?
			"must have a list of arguments, each starting with '- '" :
			"has a colon but no arguments; drop the colon, or write ': []'");
		return;
	}
	for (size_t i = 0; i < arguments->len; i++) {
		const struct value *argument = arguments->items[i];

		check_argument(c, argument);
		if (argument->kind == VALUE_STR && function != NULL)
			COMPLAIN(c, c->module,
			    "%s has two functions, '%s' and '%s'; does an argument lack its ': '?",
			    module, function->str.ptr, argument->str.ptr);
		if (argument->kind == VALUE_STR)
			function = argument;
	}
}

static void
check_declarations(struct high *high, const struct value *ids)
{
	for (size_t i = 0; i < ids->len; i++) {
		const struct value *body = ids->items[i];
		struct checked c = { high, high->arena, ids->keys[i], NULL };

		if (c.id->kind != VALUE_STR)
			COMPLAIN(&c, c.id, "an ID must be text, not %s; quote it",
			    value_type_name(c.id));
		for (size_t k = 0; k < body->len && high_is_module(c.id); k++) {
			c.module = body->keys[k];
			if (high_is_module(c.module))
				check_arguments(&c, body->items[k]);
		}
	}
}

/*
 * Salt refuses two states that need each other before it runs any. Longer cycles fail later.
 * `needs` holds a pair of states, each as (module, ID), for every requisite seen so far.
 */
static void
check_mutual_needs(
    const struct checked *c, struct value *needs, struct value *own, const struct value *references)
{
	struct arena *ar = c->arena;

	for (size_t i = 0; references != NULL && i < references->len; i++) {
		const struct value *reference = references->items[i];

		if (reference->kind != VALUE_DICT)
			continue;
		struct value *other = tuple_pair(ar, reference->keys[0], reference->items[0]);

		set_add(needs, tuple_pair(ar, own, other));
		if (dict_find(needs, tuple_pair(ar, other, own)) != NULL)
			location_add_error(c->high->arena, c->high->errors, c->id,
			    "the requisites form a cycle: %s: %s -> %s: %s -> %s: %s",
			    c->module->str.ptr, c->id->str.ptr, reference->keys[0]->str.ptr,
			    reference->items[0]->str.ptr, c->module->str.ptr, c->id->str.ptr);
	}
}

static void
check_needs(struct high *high, struct arena *scratch, struct value *needs, struct value *id,
    const struct value *body)
{
	static const char *const kinds[] = { "require", "watch", "onchanges" };

	for (size_t m = 0; m < body->len; m++) {
		struct checked c = { high, scratch, id, body->keys[m] };
		struct value *own = tuple_pair(scratch, body->keys[m], id);

		for (size_t k = 0; high_is_module(c.module) && k < body->items[m]->len; k++)
			for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
				check_mutual_needs(&c, needs, own,
				    dict_get(body->items[m]->items[k], kinds[kind]));
	}
}

void
high_verify(struct high *high)
{
	struct arena *scratch = arena_new();
	struct value *needs = container_new(scratch, VALUE_SET);

	check_declarations(high, high->ids);
	for (size_t i = 0; i < high->extends->len; i++)
		check_declarations(high, high->extends->items[i]);
	for (size_t i = 0; high->errors->len == 0 && i < high->ids->len; i++)
		if (high_is_module(high->ids->keys[i]))
			check_needs(high, scratch, needs, high->ids->keys[i], high->ids->items[i]);
	arena_free(scratch);
}
