#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/edit/family.h"
#include "states/edit/ini.h"
#include "thin/agent.h"
#include "thin/function.h"

struct ini_function_args {
	const char *file_name;
	struct value *sections;
	struct value *section;
	const char *option;
	const char *separator;
};

#define FILE_ROW ARG(struct ini_function_args, file_name, ARG_PATH, "the file", .required = true)
#define SEPARATOR_ROW \
	ARG(struct ini_function_args, separator, ARG_TEXT, "between key and value", \
	    .fallback = "'='")

static const struct arg_spec file_spec[] = {
	FILE_ROW,
	SEPARATOR_ROW,
	{ 0 },
};

static const struct arg_spec set_spec[] = {
	FILE_ROW,
	ARG(struct ini_function_args, sections, ARG_DICT, "the options, by section"),
	SEPARATOR_ROW,
	{ 0 },
};

static const struct arg_spec section_spec[] = {
	FILE_ROW,
	ARG(struct ini_function_args, section, ARG_ANY, "the section", .required = true),
	SEPARATOR_ROW,
	{ 0 },
};

static const struct arg_spec option_spec[] = {
	FILE_ROW,
	ARG(struct ini_function_args, section, ARG_ANY, "the section, or None", .required = true),
	ARG(struct ini_function_args, option, ARG_TEXT, "the option", .required = true),
	SEPARATOR_ROW,
	{ 0 },
};

static struct ini_section *
named_section(struct ini *ini, const struct ini_function_args *a)
{
	return value_truthy(a->section) ?
	    ini_find(ini, value_show_text(ini->edit.arena, a->section)) :
	    &ini->top;
}

static struct value *
written(struct ini *ini, struct value *result)
{
	return result == NULL || ini_write(ini) < 0 ? NULL : result;
}

static struct value *
get_ini(struct task *t, const void *args)
{
	const struct ini_function_args *a = args;
	struct ini ini;

	if (ini_open(t, a->file_name, a->separator, &ini) < 0)
		return NULL;
	struct value *all = ini_options(&ini, &ini.top);

	for (const struct ini_section *section = ini.top.next; section != NULL;
	     section = section->next)
		dict_set(all, section->name, ini_options(&ini, section));
	return all;
}

static struct value *
get_section(struct task *t, const void *args)
{
	const struct ini_function_args *a = args;
	struct ini ini;

	if (ini_open(t, a->file_name, a->separator, &ini) < 0)
		return NULL;
	return ini_options(&ini, named_section(&ini, a));
}

static struct value *
get_option(struct task *t, const void *args)
{
	const struct ini_function_args *a = args;
	const struct value *options = get_section(t, args);

	return options != NULL ? value_text(t->arena, dict_text(options, a->option)) : NULL;
}

static struct value *
set_option(struct task *t, const void *args)
{
	const struct ini_function_args *a = args;
	struct ini ini;

	if (ini_open(t, a->file_name, a->separator, &ini) < 0)
		return NULL;
	return written(&ini, ini_update(&ini, a->sections));
}

static struct value *
remove_option(struct task *t, const void *args)
{
	const struct ini_function_args *a = args;
	struct ini ini;

	if (ini_open(t, a->file_name, a->separator, &ini) < 0)
		return NULL;
	struct ini_section *section = named_section(&ini, a);

	return written(
	    &ini, ini_remove_option(&ini, section != NULL ? section : &ini.top, a->option));
}

static struct value *
remove_section(struct task *t, const void *args)
{
	const struct ini_function_args *a = args;
	struct ini ini;

	if (ini_open(t, a->file_name, a->separator, &ini) < 0)
		return NULL;
	return written(&ini, ini_remove_section(&ini, value_show_text(t->arena, a->section)));
}

const struct function_def edit_ini_functions[] = {
	DEFINE(
	    "ini.get_ini", "An INI file as a dict.", file_spec, struct ini_function_args, get_ini),
	DEFINE("ini.get_section", "A section's options.", section_spec, struct ini_function_args,
	    get_section),
	DEFINE("ini.get_option", "An option's value, or None.", option_spec,
	    struct ini_function_args, get_option),
	DEFINE("ini.set_option", "Set options, and give what changed.", set_spec,
	    struct ini_function_args, set_option),
	DEFINE("ini.remove_option", "Remove an option, and give its value.", option_spec,
	    struct ini_function_args, remove_option),
	DEFINE("ini.remove_section", "Remove a section, and give its options.", section_spec,
	    struct ini_function_args, remove_section),
	{ .run = NULL },
};
