/* The ini.* execution functions. */

#include "data/args.h"
#include "data/container.h"
#include "data/formats/ini.h"
#include "data/show.h"
#include "data/value.h"
#include "states/edit/family.h"
#include "states/edit/ini_file.h"
#include "thin/agent.h"
#include "thin/function.h"

struct ini_function_args {
	const char *file_name;
	struct value *sections;
	struct value *section;
	const char *option;
	struct ini_syntax syntax;
};

#define FILE_ROW ARG(struct ini_function_args, file_name, ARG_PATH, "the file", .required = true)

static const struct arg_spec file_spec[] = {
	FILE_ROW,
	ARGS_FROM(struct ini_function_args, syntax, ini_separator_spec),
	ARGS_FROM(struct ini_function_args, syntax, ini_encoding_spec),
	{ 0 },
};

static const struct arg_spec set_spec[] = {
	FILE_ROW,
	ARG(struct ini_function_args, sections, ARG_DICT, "the options, by section"),
	ARGS_FROM(struct ini_function_args, syntax, ini_separator_spec),
	ARGS_FROM(struct ini_function_args, syntax, ini_writing_spec),
	{ 0 },
};

static const struct arg_spec section_spec[] = {
	FILE_ROW,
	ARG(struct ini_function_args, section, ARG_ANY, "the section", .required = true),
	ARGS_FROM(struct ini_function_args, syntax, ini_separator_spec),
	ARGS_FROM(struct ini_function_args, syntax, ini_encoding_spec),
	{ 0 },
};

static const struct arg_spec option_spec[] = {
	FILE_ROW,
	ARG(struct ini_function_args, section, ARG_ANY, "the section, or None", .required = true),
	ARG(struct ini_function_args, option, ARG_TEXT, "the option", .required = true),
	ARGS_FROM(struct ini_function_args, syntax, ini_separator_spec),
	ARGS_FROM(struct ini_function_args, syntax, ini_encoding_spec),
	{ 0 },
};

/* NULL for the options above the first section. */
static const char *
section_name(struct task *t, const struct ini_function_args *a)
{
	return value_truthy(a->section) ? value_show_text(t->arena, a->section) : NULL;
}

static struct value *
written(struct ini_file *f, struct value *result)
{
	return result == NULL || ini_file_write(f) < 0 ? NULL : result;
}

static struct value *
get_ini(struct task *t, const void *args)
{
	const struct ini_function_args *a = args;
	struct ini_file f;

	if (ini_file_read(t, a->file_name, a->syntax, &f) < 0)
		return NULL;
	return ini_all(f.ini);
}

static struct value *
get_section(struct task *t, const void *args)
{
	const struct ini_function_args *a = args;
	struct ini_file f;

	if (ini_file_read(t, a->file_name, a->syntax, &f) < 0)
		return NULL;
	return ini_options(f.ini, section_name(t, a));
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
	struct ini_file f;

	if (ini_file_read(t, a->file_name, a->syntax, &f) < 0)
		return NULL;
	return written(&f, ini_file_update(&f, a->sections));
}

static struct value *
remove_option(struct task *t, const void *args)
{
	const struct ini_function_args *a = args;
	struct ini_file f;

	if (ini_file_read(t, a->file_name, a->syntax, &f) < 0)
		return NULL;
	return written(&f, ini_remove_option(f.ini, section_name(t, a), a->option));
}

static struct value *
remove_section(struct task *t, const void *args)
{
	const struct ini_function_args *a = args;
	struct ini_file f;

	if (ini_file_read(t, a->file_name, a->syntax, &f) < 0)
		return NULL;
	return written(&f, ini_remove_section(f.ini, value_show_text(t->arena, a->section)));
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
