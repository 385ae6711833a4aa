/* The ini.* states. */

#include "base/buf.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/formats/ini.h"
#include "data/show.h"
#include "data/value.h"
#include "states/edit/family.h"
#include "states/edit/ini_file.h"
#include "states/lib/text_file.h"
#include "thin/state.h"

struct ini_state_args {
	const char *name;
	struct value *sections;
	struct ini_syntax syntax;
	bool strict;
};

static const struct arg_spec options_spec[] = {
	ARG(struct ini_state_args, name, ARG_PATH, "the file", .required = true,
	    .roles = ROLE_MANAGED_PATH),
	ARG(struct ini_state_args, sections, ARG_DICT, "the options, by section"),
	ARGS_FROM(struct ini_state_args, syntax, ini_separator_spec),
	{ 0 },
};

static const struct arg_spec present_spec[] = {
	ARGS_OF(options_spec),
	ARG(struct ini_state_args, strict, ARG_BOOL,
	    "remove other options from these sections and from above the first"),
	ARGS_FROM(struct ini_state_args, syntax, ini_writing_spec),
	{ 0 },
};

static const struct arg_spec absent_spec[] = {
	ARGS_OF(options_spec),
	ARGS_FROM(struct ini_state_args, syntax, ini_encoding_spec),
	{ 0 },
};

static const struct arg_spec sections_spec[] = {
	ARG(struct ini_state_args, name, ARG_PATH, "the file", .required = true,
	    .roles = ROLE_MANAGED_PATH),
	ARG(struct ini_state_args, sections, ARG_ANY, "the names of the sections"),
	ARGS_FROM(struct ini_state_args, syntax, ini_separator_spec),
	ARGS_FROM(struct ini_state_args, syntax, ini_encoding_spec),
	{ 0 },
};

/* The keys of a dict, the items of a list, or a single name. */
static const struct value *
names_in(struct state *st, struct value *given)
{
	return value_is(given, VALUE_DICT) ? dict_keys(st->arena, given) :
					     list_of(st->arena, given);
}

/* Leaves out the old values, which may be passwords that nothing marks as secret. */
static const char *
describe(struct state *st, const struct value *changes)
{
	struct buf text = buf_new(st->arena);

	for (size_t i = 0; i < changes->len; i++) {
		const struct value *change = changes->items[i];
		bool is_option = change->kind != VALUE_DICT || dict_get(change, "before") != NULL;

		buf_separate(&text, ", ");
		value_add_str(&text, changes->keys[i]);
		if (!is_option)
			buf_printf(&text, " (%s)", describe(st, change));
		else if (dict_get(change, "after") != NULL)
			buf_printf(
			    &text, " to %s", value_repr(st->arena, dict_get(change, "after")));
	}
	return buf_text(&text);
}

/* As in Salt, a dry run has no `changes`, and says in its comment what it would change. */
static int
finish(struct state *st, struct ini_file *f, const struct value *changes)
{
	struct str bytes;

	if (changes == NULL)
		return -1;
	state_note_managed(st->task, f->file.path);
	if (!ini_file_differs(f))
		return state_ok(st, "File %s is in the correct state", f->file.name);
	if (text_file_encode(&f->file, &bytes) < 0)
		return -1;
	if (!state_may_change(st, "update %s: %s", f->file.name, describe(st, changes)))
		return 0;
	dict_extend(st->planned, changes);
	return ini_file_write(f) < 0 ? -1 : state_done(st, "File %s updated", f->file.name);
}

static void
remove_others(struct state *st, struct ini *ini, const char *section, const struct value *wanted,
    struct value *changes)
{
	const struct value *options = ini_options(ini, section);
	struct value *kept = container_new(st->arena, VALUE_SET);
	struct value *others = list_new(st->arena);

	for (size_t i = 0; i < wanted->len; i++)
		set_add(kept, value_str(st->arena, value_show(st->arena, wanted->keys[i])));
	for (size_t i = 0; i < options->len; i++)
		if (dict_find(kept, options->keys[i]) == NULL)
			list_add(others, options->keys[i]);
	if (others->len > 0 && section != NULL)
		changes = dict_ensure(changes, section, VALUE_DICT);
	for (size_t i = 0; i < others->len; i++) {
		struct value *before = ini_remove_option(ini, section, others->items[i]->str.ptr);

		dict_put(changes, others->items[i], ini_change(st->arena, before, value_none()));
	}
}

static int
options_present(struct state *st, const void *args)
{
	const struct ini_state_args *a = args;
	struct ini_file f;

	if (ini_file_read(st->task, a->name, a->syntax, &f) < 0)
		return -1;
	struct value *changes = ini_file_update(&f, a->sections);

	if (changes == NULL || !a->strict || !value_truthy(a->sections))
		return finish(st, &f, changes);
	remove_others(st, f.ini, NULL, a->sections, changes);
	for (size_t i = 0; i < a->sections->len; i++)
		if (value_is(a->sections->items[i], VALUE_DICT))
			remove_others(st, f.ini, value_show_text(st->arena, a->sections->keys[i]),
			    a->sections->items[i], changes);
	return finish(st, &f, changes);
}

static void
remove_listed(struct state *st, struct ini *ini, const char *name, struct value *listed,
    struct value *changes)
{
	const struct value *keys = names_in(st, listed);

	/* Without a list, the name is that of an option above the first section. */
	if (!ini_has_section(ini, name) && !value_is_container(listed)) {
		struct value *removed = ini_remove_option(ini, NULL, name);

		if (value_given(removed))
			dict_set(changes, name, removed);
		return;
	}
	for (size_t i = 0; i < keys->len; i++) {
		const char *key = value_show_text(st->arena, keys->items[i]);
		struct value *removed = ini_remove_option(ini, name, key);

		if (value_given(removed))
			dict_set(dict_ensure(changes, name, VALUE_DICT), key, removed);
	}
}

static int
options_absent(struct state *st, const void *args)
{
	const struct ini_state_args *a = args;
	struct value *changes = dict_new(st->arena);
	struct ini_file f;

	if (ini_file_read(st->task, a->name, a->syntax, &f) < 0)
		return -1;
	for (size_t i = 0; a->sections != NULL && i < a->sections->len; i++)
		remove_listed(st, f.ini, value_show_text(st->arena, a->sections->keys[i]),
		    a->sections->items[i], changes);
	return finish(st, &f, changes);
}

static int
sections_present(struct state *st, const void *args)
{
	const struct ini_state_args *a = args;
	const struct value *names = names_in(st, a->sections);
	struct value *wanted = dict_new(st->arena);
	struct ini_file f;

	if (ini_file_read(st->task, a->name, a->syntax, &f) < 0)
		return -1;
	for (size_t i = 0; i < names->len; i++)
		dict_ensure(wanted, value_show_text(st->arena, names->items[i]), VALUE_DICT);
	return finish(st, &f, ini_file_update(&f, wanted));
}

static int
sections_absent(struct state *st, const void *args)
{
	const struct ini_state_args *a = args;
	const struct value *names = names_in(st, a->sections);
	struct value *changes = dict_new(st->arena);
	struct ini_file f;

	if (ini_file_read(st->task, a->name, a->syntax, &f) < 0)
		return -1;
	for (size_t i = 0; i < names->len; i++) {
		const char *name = value_show_text(st->arena, names->items[i]);
		struct value *removed = ini_remove_section(f.ini, name);

		if (value_given(removed))
			dict_set(changes, name, removed);
	}
	return finish(st, &f, changes);
}

const struct state_def edit_ini_states[] = {
	DEFINE("ini.options_present", "An INI file with these options.", present_spec,
	    struct ini_state_args, options_present),
	DEFINE("ini.options_absent", "An INI file without these options.", absent_spec,
	    struct ini_state_args, options_absent),
	DEFINE("ini.sections_present", "An INI file with these sections.", sections_spec,
	    struct ini_state_args, sections_present),
	DEFINE("ini.sections_absent", "An INI file without these sections.", sections_spec,
	    struct ini_state_args, sections_absent),
	{ .run = NULL },
};
