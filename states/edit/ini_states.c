#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/edit/family.h"
#include "states/edit/ini.h"
#include "thin/state.h"

struct ini_state_args {
	const char *name;
	struct value *sections;
	const char *separator;
	bool strict;
};

static const struct arg_spec options_spec[] = {
	ARG(struct ini_state_args, name, ARG_PATH, "the file", .required = true),
	ARG(struct ini_state_args, sections, ARG_DICT, "the options, by section"),
	ARG(struct ini_state_args, separator, ARG_TEXT, "between key and value", .fallback = "'='"),
	{ 0 },
};

static const struct arg_spec present_spec[] = {
	ARGS_OF(options_spec),
	ARG(struct ini_state_args, strict, ARG_BOOL,
	    "remove other options from these sections and from above the first"),
	{ 0 },
};

static const struct arg_spec sections_spec[] = {
	ARG(struct ini_state_args, name, ARG_PATH, "the file", .required = true),
	ARG(struct ini_state_args, sections, ARG_ANY, "the names of the sections"),
	ARG(struct ini_state_args, separator, ARG_TEXT, "between key and value", .fallback = "'='"),
	{ 0 },
};

/* The keys of a dict, the items of a list, or a single name. */
static const struct value *
names_in(struct state *st, struct value *given)
{
	return value_is(given, VALUE_DICT) ? dict_keys(st->arena, given) :
					     list_of(st->arena, given);
}

/* As in Salt, a dry run has no `changes`, and says in its comment what it would change. */
static int
finish(struct state *st, struct ini *ini, const struct value *changes)
{
	if (changes == NULL)
		return -1;
	if (!ini->changed)
		return state_ok(st, "File %s is in the correct state", ini->edit.name);
	if (!state_may_change(st, "update %s: %s", ini->edit.name, value_repr(st->arena, changes)))
		return 0;
	dict_extend(st->planned, changes);
	return ini_write(ini) < 0 ? -1 : state_done(st, "File %s updated", ini->edit.name);
}

static void
remove_others(
    struct ini *ini, struct ini_section *section, const struct value *wanted, struct value *changes)
{
	struct arena *ar = ini->edit.arena;
	struct value *others = ini_options(ini, section);

	for (size_t i = 0; i < wanted->len; i++)
		dict_take(others, value_show_text(ar, wanted->keys[i]));
	if (others->len > 0 && section->name != NULL)
		changes = dict_ensure(changes, section->name, VALUE_DICT);
	for (size_t i = 0; i < others->len; i++) {
		struct value *before = ini_remove_option(ini, section, others->keys[i]->str.ptr);

		dict_put(changes, others->keys[i], ini_change(ar, before, value_none()));
	}
}

static int
options_present(struct state *st, const void *args)
{
	const struct ini_state_args *a = args;
	struct ini ini;

	if (ini_open(st->task, a->name, a->separator, &ini) < 0)
		return -1;
	struct value *changes = ini_update(&ini, a->sections);

	if (changes == NULL || !a->strict || !value_truthy(a->sections))
		return finish(st, &ini, changes);
	remove_others(&ini, &ini.top, a->sections, changes);
	for (size_t i = 0; i < a->sections->len; i++)
		if (value_is(a->sections->items[i], VALUE_DICT))
			remove_others(&ini,
			    ini_find(&ini, value_show_text(st->arena, a->sections->keys[i])),
			    a->sections->items[i], changes);
	return finish(st, &ini, changes);
}

static void
remove_listed(struct state *st, struct ini *ini, const char *name, struct value *listed,
    struct value *changes)
{
	struct ini_section *section = ini_find(ini, name);
	const struct value *keys = names_in(st, listed);

	/* Without a list, the name is that of an option above the first section. */
	if (section == NULL && !value_is_container(listed)) {
		struct value *removed = ini_remove_option(ini, &ini->top, name);

		if (value_given(removed))
			dict_set(changes, name, removed);
		return;
	}
	for (size_t i = 0; i < keys->len; i++) {
		const char *key = value_show_text(st->arena, keys->items[i]);
		struct value *removed =
		    ini_remove_option(ini, section != NULL ? section : &ini->top, key);

		if (value_given(removed))
			dict_set(dict_ensure(changes, name, VALUE_DICT), key, removed);
	}
}

static int
options_absent(struct state *st, const void *args)
{
	const struct ini_state_args *a = args;
	struct value *changes = dict_new(st->arena);
	struct ini ini;

	if (ini_open(st->task, a->name, a->separator, &ini) < 0)
		return -1;
	for (size_t i = 0; a->sections != NULL && i < a->sections->len; i++)
		remove_listed(st, &ini, value_show_text(st->arena, a->sections->keys[i]),
		    a->sections->items[i], changes);
	return finish(st, &ini, changes);
}

static int
sections_present(struct state *st, const void *args)
{
	const struct ini_state_args *a = args;
	const struct value *names = names_in(st, a->sections);
	struct value *wanted = dict_new(st->arena);
	struct ini ini;

	if (ini_open(st->task, a->name, a->separator, &ini) < 0)
		return -1;
	for (size_t i = 0; i < names->len; i++)
		dict_ensure(wanted, value_show_text(st->arena, names->items[i]), VALUE_DICT);
	return finish(st, &ini, ini_update(&ini, wanted));
}

static int
sections_absent(struct state *st, const void *args)
{
	const struct ini_state_args *a = args;
	const struct value *names = names_in(st, a->sections);
	struct value *changes = dict_new(st->arena);
	struct ini ini;

	if (ini_open(st->task, a->name, a->separator, &ini) < 0)
		return -1;
	for (size_t i = 0; i < names->len; i++) {
		const char *name = value_show_text(st->arena, names->items[i]);
		struct value *removed = ini_remove_section(&ini, name);

		if (value_given(removed))
			dict_set(changes, name, removed);
	}
	return finish(st, &ini, changes);
}

const struct state_def edit_ini_states[] = {
	DEFINE("ini.options_present", "An INI file with these options.", present_spec,
	    struct ini_state_args, options_present),
	DEFINE("ini.options_absent", "An INI file without these options.", options_spec,
	    struct ini_state_args, options_absent),
	DEFINE("ini.sections_present", "An INI file with these sections.", sections_spec,
	    struct ini_state_args, sections_present),
	DEFINE("ini.sections_absent", "An INI file without these sections.", sections_spec,
	    struct ini_state_args, sections_absent),
	{ .run = NULL },
};
