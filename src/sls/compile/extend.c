/* The steps in which one declaration changes another. */

#include <string.h>

#include "base/err.h"
#include "base/macros.h"
#include "base/spell.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/name_index.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/compile/exclude.h"
#include "sls/compile/high.h"
#include "sls/compile/requisites.h"
#include "sls/host/location.h"

/* One module of one ID. */
struct state_ref {
	struct value *id;
	struct value *module;
};

/* Where texts occur. Both are NULL until the first search. */
struct index {
	struct value *positions; /* lists, by text */
	const struct value *sorted; /* those texts */
};

struct editor {
	struct high *high;
	struct arena *arena;
	struct excludes excludes;
	/* Text of an argument: (ID, module, whether it is a name) for each state that has it. */
	struct value *by_argument;
	/* (ID, module, argument) to be added once all have been worked out. */
	struct value *pending;
	struct index by_id;
	struct index by_sls;
	struct index by_name; /* of positions in `by_argument` */
};

static struct value *
triple(struct arena *ar, struct value *a, struct value *b, struct value *c)
{
	struct value *tuple = tuple_pair(ar, a, b);

	list_add(tuple, c);
	return tuple;
}

static struct value *
single(struct arena *ar, struct value *key, struct value *item)
{
	struct value *dict = dict_new(ar);

	dict_put(dict, key, item);
	return dict;
}

static const char *
argument_name(const struct value *argument)
{
	return argument->kind == VALUE_DICT && argument->len > 0 ? argument->keys[0]->str.ptr : "";
}

static struct value *
arguments_of(const struct editor *ed, struct state_ref t)
{
	return dict_find(dict_find(ed->high->ids, t.id), t.module);
}

/* Calls `visit` for each argument of each state. */
static void
each_argument(struct editor *ed, void (*visit)(struct editor *, struct state_ref, struct value *))
{
	const struct value *ids = ed->high->ids;

	for (size_t i = 0; i < ids->len; i++) {
		const struct value *body = ids->items[i];

		for (size_t m = 0; m < body->len && high_is_module(ids->keys[i]); m++)
			for (size_t k = 0; high_is_module(body->keys[m]) && k < body->items[m]->len;
			     k++)
				if (*argument_name(body->items[m]->items[k]) != '\0')
					visit(ed, (struct state_ref){ ids->keys[i], body->keys[m] },
					    body->items[m]->items[k]);
	}
}

static void
index_argument(struct editor *ed, struct state_ref t, struct value *argument)
{
	bool is_name = str_among(argument_name(argument), "name names");
	const struct value *texts = is_name || argument->items[0]->kind == VALUE_STR ?
	    list_of(ed->arena, argument->items[0]) :
	    NULL;

	for (size_t i = 0; texts != NULL && i < texts->len; i++)
		if (texts->items[i]->kind == VALUE_STR)
			list_add(dict_ensure(ed->by_argument, texts->items[i]->str.ptr, VALUE_LIST),
			    triple(ed->arena, t.id, t.module, value_bool(is_name)));
}

static const struct value *
argument_index(struct editor *ed)
{
	if (ed->by_argument == NULL) {
		ed->by_argument = dict_new(ed->arena);
		each_argument(ed, index_argument);
	}
	return ed->by_argument;
}

static struct value *
first_module(const struct value *body)
{
	for (size_t i = 0; body != NULL && i < body->len; i++)
		if (high_is_module(body->keys[i]))
			return body->keys[i];
	return NULL;
}

/*
 * The states, as (ID, module), that `name` means: by ID, else by name, else as Salt does by the
 * value of any argument. `module` is NULL for any.
 */
static struct value *
find_states(struct editor *ed, struct value *module, struct value *name)
{
	const struct value *body = high_is_module(name) ? dict_find(ed->high->ids, name) : NULL;
	struct value *found = list_new(ed->arena);

	if (module != NULL ? dict_find(body, module) != NULL && high_is_module(module) :
			     first_module(body) != NULL) {
		list_add(found,
		    tuple_pair(ed->arena, name, module != NULL ? module : first_module(body)));
		return found;
	}
	const struct value *holders = list_of(ed->arena, dict_find(argument_index(ed), name));

	for (int by_name = 1; by_name >= (module == NULL) && found->len == 0; by_name--)
		for (size_t i = 0; i < holders->len; i++)
			if (holders->items[i]->items[2]->boolean == by_name &&
			    (module == NULL || value_equal(holders->items[i]->items[1], module)))
				list_add(found, holders->items[i]);
	return found;
}

static void
complain_unknown(struct editor *ed, const struct value *at, const char *what,
    const struct value *name, size_t matches)
{
	struct spelling spelling = spell_start(value_show_text(ed->arena, name));
	struct err e;

	if (matches > 1) {
		location_add_error(ed->arena, ed->high->errors, at,
		    "%s %s fits %zu states; use an ID", what, value_repr(ed->arena, name), matches);
		return;
	}
	for (size_t i = 0; i < MIN_OF(ed->high->ids->len, 1000); i++)
		spell_consider(&spelling, ed->high->ids->keys[i]->str.ptr);
	err_format(&e, "%s %s is not among the states of this run%s", what,
	    value_repr(ed->arena, name), spelling.best == NULL ? "; is an include missing?" : "");
	spell_suggest(&spelling, &e);
	location_add_error(ed->arena, ed->high->errors, at, "%s", e.text);
}

/* A function replaces the function, requisites add up, and any other argument replaces its
 * namesake. */
static void
merge_argument(struct arena *ar, struct value *arguments, struct value *added)
{
	const char *name = argument_name(added);
	bool merged = false;

	for (size_t i = 0; i < arguments->len; i++) {
		struct value *old = arguments->items[i];
		struct value *replacement = added;
		bool alike = *name != '\0' ? strcmp(name, argument_name(old)) == 0 :
					     added->kind == VALUE_STR && old->kind == VALUE_STR;

		if (!alike &&
		    !(strcmp(name, "name") == 0 && strcmp(argument_name(old), "names") == 0))
			continue;
		if (str_among(name, REQUISITES_FORWARD)) {
			struct value *references = container_share(ar, list_of(ar, old->items[0]));

			list_extend(references, list_of(ar, added->items[0]));
			replacement = container_clone(ar, old);
			container_replace(replacement, 0, references);
		}
		container_replace(arguments, i, replacement);
		merged = true;
	}
	if (!merged)
		list_add(arguments, added);
}

static void
apply_extend(struct editor *ed, struct value *name, const struct value *extension)
{
	struct value *body = dict_find(ed->high->ids, name);

	if (exclude_covers(&ed->excludes, NULL, extension) || !high_is_module(name))
		return;
	if (body == NULL) {
		const struct value *found = find_states(ed, first_module(extension), name);

		if (found->len != 1) {
			complain_unknown(ed, name, "the extended ID", name, found->len);
			return;
		}
		body = dict_find(ed->high->ids, found->items[0]->items[0]);
	}
	for (size_t i = 0; i < extension->len; i++) {
		struct value *arguments = dict_find(body, extension->keys[i]);

		if (!high_is_module(extension->keys[i]))
			continue;
		if (arguments == NULL)
			dict_put(body, extension->keys[i], extension->items[i]);
		for (size_t k = 0; arguments != NULL && k < extension->items[i]->len; k++)
			merge_argument(ed->arena, arguments, extension->items[i]->items[k]);
	}
}

void
high_extend(struct high *high)
{
	struct editor ed = { .high = high, .arena = high->arena, .excludes = exclude_read(high) };

	for (size_t i = 0; i < high->extends->len; i++)
		apply_extend(
		    &ed, high->extends->items[i]->keys[0], high->extends->items[i]->items[0]);
	container_clear(high->extends);
}

/* Gives `on` the requisite `kind` for `of`. All of one kind are gathered in one argument. */
static void
add_requisite(struct editor *ed, struct state_ref on, const char *kind, struct state_ref of)
{
	struct arena *ar = ed->arena;
	struct value *key = triple(ar, on.id, on.module, value_text(ar, kind));

	if (dict_find(ed->pending, key) == NULL)
		dict_put(ed->pending, key, single(ar, key->items[2], list_new(ar)));
	list_add(dict_find(ed->pending, key)->items[0], single(ar, of.module, of.id));
}

/* `heir` takes the arguments of `model` that it lacks, except names and most requisites. */
static void
inherit(struct editor *ed, struct state_ref heir, struct state_ref model)
{
	const struct value *own = arguments_of(ed, heir);
	const struct value *offered = arguments_of(ed, model);

	for (size_t i = 0; i < offered->len; i++) {
		struct value *argument = offered->items[i];
		const char *name = argument_name(argument);
		bool wanted = *name != '\0' && argument->len == 1 &&
		    !str_among(name,
			"name names require watch onfail onchanges prereq require_in watch_in "
			"onfail_in onchanges_in prereq_in use use_in");

		for (size_t k = 0; wanted && k < own->len; k++)
			wanted = dict_get(own->items[k], name) == NULL;
		if (wanted)
			dict_put(ed->pending,
			    triple(ed->arena, heir.id, heir.module, argument->keys[0]), argument);
	}
}

static void
reverse_one(struct editor *ed, struct state_ref own, const char *kind, struct state_ref other)
{
	if (strcmp(kind, "use") == 0) {
		inherit(ed, own, other);
	} else if (strcmp(kind, "use_in") == 0) {
		inherit(ed, other, own);
	} else if (strcmp(kind, "prereq") == 0) {
		add_requisite(ed, other, "prerequired", own);
	} else {
		if (strcmp(kind, "prereq_in") == 0)
			add_requisite(ed, own, "prerequired", other);
		add_requisite(
		    ed, other, str_dup(ed->arena, (struct str){ kind, strcspn(kind, "_") }), own);
	}
}

/* The positions, in order, of the members of a dict whose key, or else whose `field`, fits. */
static const struct value *
search(struct editor *ed, struct index *index, const struct value *dict, const char *field,
    const struct value *pattern)
{
	struct arena *ar = ed->arena;
	struct value *found = container_new(ar, VALUE_SET);

	if (index->positions == NULL) {
		index->positions = dict_new(ar);
		for (size_t i = 0; i < dict->len; i++) {
			const struct value *text =
			    field != NULL ? dict_get(dict->items[i], field) : dict->keys[i];

			if (value_is(text, VALUE_STR))
				list_add(dict_ensure(index->positions, text->str.ptr, VALUE_LIST),
				    value_int(ar, (int64_t)i));
		}
		index->sorted = value_sorted_keys(ar, index->positions);
	}
	const struct value *texts = pattern->kind == VALUE_STR ?
	    name_index_match(ar, index->sorted, pattern->str.ptr) :
	    list_new(ar);

	for (size_t i = 0; i < texts->len; i++) {
		const struct value *positions = dict_find(index->positions, texts->items[i]);

		for (size_t k = 0; k < positions->len; k++)
			set_add(found, positions->items[k]);
	}
	return value_sorted_keys(ar, found);
}

static void
add_if_of_module(
    struct editor *ed, struct value *found, struct state_ref t, const struct value *module)
{
	if (high_is_module(t.id) && high_is_module(t.module) &&
	    (module == NULL || value_equal(t.module, module)))
		set_add(found, tuple_pair(ed->arena, t.id, t.module));
}

/* The states, as (ID, module), whose ID or name fits. `module` is NULL for any. */
static struct value *
states_of_glob(struct editor *ed, const struct value *module, const struct value *pattern)
{
	const struct value *ids = ed->high->ids;
	const struct value *index = argument_index(ed);
	struct value *found = container_new(ed->arena, VALUE_SET);
	const struct value *by_id = search(ed, &ed->by_id, ids, NULL, pattern);
	const struct value *by_name = search(ed, &ed->by_name, index, NULL, pattern);

	for (size_t i = 0; i < by_id->len; i++) {
		int64_t at = by_id->items[i]->integer;

		for (size_t m = 0; m < ids->items[at]->len; m++)
			add_if_of_module(ed, found,
			    (struct state_ref){ ids->keys[at], ids->items[at]->keys[m] }, module);
	}
	for (size_t i = 0; i < by_name->len; i++) {
		const struct value *holders = index->items[by_name->items[i]->integer];

		for (size_t k = 0; k < holders->len; k++) {
			struct value *const *holder = holders->items[k]->items;

			if (holder[2]->boolean)
				add_if_of_module(
				    ed, found, (struct state_ref){ holder[0], holder[1] }, module);
		}
	}
	return dict_keys(ed->arena, found);
}

static struct value *
states_of_sls(struct editor *ed, const struct value *sls)
{
	const struct value *ids = ed->high->ids;
	const struct value *positions = search(ed, &ed->by_sls, ids, "__sls__", sls);
	struct value *found = list_new(ed->arena);

	for (size_t i = 0; i < positions->len; i++) {
		struct value *id = ids->keys[positions->items[i]->integer];
		const struct value *body = ids->items[positions->items[i]->integer];

		for (size_t m = 0; m < body->len && high_is_module(id); m++)
			if (high_is_module(body->keys[m]))
				list_add(found, tuple_pair(ed->arena, id, body->keys[m]));
	}
	return found;
}

static void
reverse_reference(struct editor *ed, struct state_ref own, const struct value *key,
    struct value *module, struct value *name)
{
	const char *kind = key->str.ptr;
	bool by_sls = value_is_text(module, "sls");

	if (value_is_text(module, "id"))
		module = NULL;
	const struct value *found =
	    by_sls ? states_of_sls(ed, name) : find_states(ed, module, name);
	bool by_glob =
	    !by_sls && found->len == 0 && name->kind == VALUE_STR && str_is_glob(name->str.ptr);

	if (by_glob)
		found = states_of_glob(ed, module, name);
	bool settled = by_sls || found->len == 1 || (by_glob && found->len > 0);

	/* Salt passes over a bare ID that matches nothing, and so do the trees written for it. */
	if (!settled && module != NULL && !str_among(kind, "use use_in prereq")) {
		complain_unknown(ed, key,
		    str_printf(ed->arena, "%s: the %s state", kind, module->str.ptr), name,
		    found->len);
		return;
	}
	for (size_t i = 0; i < found->len; i++)
		reverse_one(ed, own, kind,
		    (struct state_ref){ found->items[i]->items[0], found->items[i]->items[1] });
}

static void
reverse_argument(struct editor *ed, struct state_ref own, struct value *argument)
{
	if (!str_among(argument_name(argument),
		"require_in watch_in onfail_in onchanges_in prereq prereq_in use use_in"))
		return;
	const struct value *references = argument->items[0];

	for (size_t i = 0; i < references->len; i++) {
		struct value *reference = references->items[i];

		if (references->kind == VALUE_DICT && references->keys[i]->kind == VALUE_STR)
			reverse_reference(
			    ed, own, argument->keys[0], references->keys[i], reference);
		else if (reference->kind == VALUE_DICT && references->kind == VALUE_LIST)
			reverse_reference(
			    ed, own, argument->keys[0], reference->keys[0], reference->items[0]);
		else
			reverse_reference(ed, own, argument->keys[0], NULL, reference);
	}
}

void
high_reverse_requisites(struct high *high)
{
	struct editor ed = { .high = high, .arena = high->arena, .pending = dict_new(high->arena) };

	each_argument(&ed, reverse_argument);
	for (size_t i = 0; i < ed.pending->len; i++) {
		struct value *const *key = ed.pending->keys[i]->items;

		merge_argument(ed.arena, arguments_of(&ed, (struct state_ref){ key[0], key[1] }),
		    ed.pending->items[i]);
	}
}
