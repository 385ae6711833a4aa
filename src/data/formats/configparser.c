/* The configparser serializer: INI files as Python reads them, without interpolation. */

#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/args.h"
#include "data/container.h"
#include "data/formats/format.h"
#include "data/formats/ini.h"
#include "data/formats/rewrite.h"
#include "data/show.h"
#include "data/value.h"

struct configparser_options {
	bool allow_no_value;
	struct value *delimiters;
};

static const struct arg_spec configparser_spec[] = {
	ARG(struct configparser_options, allow_no_value, ARG_BOOL, "an option may lack a value"),
	ARG(struct configparser_options, delimiters, ARG_LIST, "between key and value",
	    .fallback = "['=', ':']"),
	{ 0 },
};

static bool
has_newline(const char *text)
{
	return strpbrk(text, "\r\n") != NULL;
}

static int
add_section(struct buf *out, const struct configparser_options *o, const char *name,
    const struct value *section, struct err *e)
{
	struct arena *ar = out->arena;

	if (section->kind != VALUE_DICT)
		return err_set(
		    e, "the section %s is a %s, not a dict", name, value_type_name(section));
	if (has_newline(name))
		return err_set(e, "the name of a section has a newline");
	buf_printf(out, "[%s]\n", name);
	for (size_t i = 0; i < section->len; i++) {
		const char *key = str_ascii_lower(ar, value_show(ar, section->keys[i]));

		if (has_newline(key))
			return err_set(e, "a key in the section %s has a newline", name);
		if (value_given(section->items[i]))
			buf_printf(out, "%s %s %s\n", key,
			    value_show_text(ar, o->delimiters->items[0]),
			    str_replace(ar, value_show(ar, section->items[i]), "\n", "\n\t"));
		else if (o->allow_no_value)
			buf_printf(out, "%s\n", key);
		else
			return err_set(e, "%s in the section %s has no value", key, name);
	}
	buf_add_char(out, '\n');
	return 0;
}

static int
write_configparser(struct buf *out, struct value *data, const void *options, struct err *e)
{
	const struct configparser_options *o = options;
	const struct value *defaults = dict_get(data, "DEFAULT");

	if (o->delimiters->len == 0)
		return err_set(e, "delimiters is empty");
	if (data->kind != VALUE_DICT)
		return err_set(e, "configparser needs a dict, not a %s", value_type_name(data));
	if (value_truthy(defaults) && add_section(out, o, "DEFAULT", defaults, e) < 0)
		return -1;
	for (size_t i = 0; i < data->len; i++)
		if (!value_is_text(data->keys[i], "DEFAULT") &&
		    add_section(
			out, o, value_show_text(out->arena, data->keys[i]), data->items[i], e) < 0)
			return -1;
	return 0;
}

static struct ini *
parse(struct arena *ar, struct str text, const struct configparser_options *o, struct err *e)
{
	struct ini_dialect dialect = {
		.separators = o->delimiters, .is_python = true, .allow_no_value = o->allow_no_value
	};

	return ini_parse(ar, text, dialect, e);
}

static struct value *
read_configparser(struct arena *ar, struct str text, const void *options, struct err *e)
{
	const struct ini *ini = parse(ar, utf8_without_bom(text), options, e);

	if (ini_stray_line(ini) > 0)
		return err_null(
		    e, "line %zu is neither a section nor an option in one", ini_stray_line(ini));
	return ini_all(ini);
}

static int
edit_configparser(struct rewrite *r, const struct value *old, struct value *wanted)
{
	struct ini *ini = parse(r->arena, r->text, r->read_options, r->err);
	struct value *before;

	for (size_t i = 0; i < wanted->len; i++) {
		const char *section = wanted->keys[i]->str.ptr;
		const struct value *present = dict_get(old, section);
		const struct value *options = wanted->items[i];

		if (present == NULL && ini_add_section(ini, section) < 0)
			return -1;
		for (size_t j = 0; j < options->len; j++)
			if (!rewrite_same(
				dict_find(present, options->keys[j]), options->items[j]) &&
			    ini_set(ini, section, options->keys[j]->str.ptr, options->items[j],
				&before) < 0)
				return -1;
	}
	rewrite_replace(r, 0, r->text.len, ini_text(ini));
	return 0;
}

const struct format format_configparser = { .options = SIGNATURE("configparser", NULL,
						configparser_spec, struct configparser_options),
	.write = write_configparser,
	.read = read_configparser,
	.edit = edit_configparser,
	.reads_with_options = true };
