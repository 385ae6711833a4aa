#include "base/buf.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/edit/edit.h"
#include "states/edit/formats.h"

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

static const struct configparser_options *
bind_configparser(struct arena *ar, const struct value *options, struct err *e)
{
	static const struct signature signature =
	    SIGNATURE("configparser", NULL, configparser_spec, struct configparser_options);
	const struct configparser_options *o = args_bind(ar, &signature, NULL, options, e);

	return o != NULL && o->delimiters->len == 0 ? err_null(e, "delimiters is empty") : o;
}

static int
add_section(struct buf *out, const struct configparser_options *o, const char *name,
    const struct value *section, struct err *e)
{
	struct arena *ar = out->arena;

	if (section->kind != VALUE_DICT)
		return err_set(
		    e, "the section %s is a %s, not a dict", name, value_type_name(section));
	buf_printf(out, "[%s]\n", name);
	for (size_t i = 0; i < section->len; i++) {
		const char *key = str_ascii_lower(ar, value_show(ar, section->keys[i]));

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

int
configparser_write(struct buf *out, struct value *data, const struct value *options, struct err *e)
{
	const struct configparser_options *o = bind_configparser(out->arena, options, e);
	const struct value *defaults = dict_get(data, "DEFAULT");

	if (o == NULL)
		return -1;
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

/* Returns the option's key, or NULL if the line is none. */
static const char *
read_option(
    struct arena *ar, const struct configparser_options *o, struct str line, struct value *section)
{
	struct str key = line;
	struct value *value = value_none();

	for (size_t i = 0; i < o->delimiters->len; i++) {
		struct str before;
		struct str after;

		if (str_cut(line, value_show_text(ar, o->delimiters->items[i]), &before, &after) &&
		    before.len < key.len) {
			key = before;
			value = value_str(ar, str_trim(after));
		}
	}
	if (section == NULL || (!value_given(value) && !o->allow_no_value))
		return NULL;
	const char *name = str_ascii_lower(ar, str_trim(key));

	dict_set(section, name, value);
	return name;
}

struct value *
configparser_read(struct arena *ar, struct str text, const struct value *options, struct err *e)
{
	const struct configparser_options *o = bind_configparser(ar, options, e);
	struct value *data = dict_new(ar);
	struct value *section = NULL;
	const char *key = NULL;
	size_t key_indent = 0;
	struct str line;

	for (size_t number = 1; o != NULL && str_next_line(&text, &line); number++) {
		size_t indent = line.len - edit_strip_left(line, " \t").len;

		line = str_trim(line);
		if (line.len == 0 || str_starts(line, "#") || str_starts(line, ";"))
			continue;
		if (key != NULL && indent > key_indent && dict_text(section, key) != NULL) {
			dict_set(section, key,
			    value_printf(ar, "%s\n%.*s", dict_text(section, key), STR_ARG(line)));
			continue;
		}
		key = NULL;
		key_indent = indent;
		if (str_starts(line, "[") && str_ends(line, "]"))
			section = dict_ensure(
			    data, str_dup(ar, str_slice(line, 1, line.len - 1)), VALUE_DICT);
		else if ((key = read_option(ar, o, line, section)) == NULL)
			return err_null(
			    e, "line %zu is neither a section nor an option in one", number);
	}
	return o != NULL ? data : NULL;
}

struct keyvalue_options {
	const char *line_ending;
	struct value *quoting;
	const char *separator;
};

static const struct arg_spec keyvalue_spec[] = {
	ARG(struct keyvalue_options, line_ending, ARG_TEXT, "between lines", .fallback = "\"\\n\""),
	ARG(struct keyvalue_options, quoting, ARG_ANY,
	    "True quotes values; False takes quotes off"),
	ARG(struct keyvalue_options, separator, ARG_TEXT, "between key and value",
	    .fallback = "'='"),
	{ 0 },
};

static const struct signature keyvalue_signature =
    SIGNATURE("keyvalue", NULL, keyvalue_spec, struct keyvalue_options);

int
keyvalue_write(struct buf *out, struct value *data, const struct value *options, struct err *e)
{
	struct arena *ar = out->arena;
	const struct keyvalue_options *o = args_bind(ar, &keyvalue_signature, NULL, options, e);
	bool is_dict = data->kind == VALUE_DICT;

	if (o == NULL)
		return -1;
	if (!value_is_container(data))
		return err_set(
		    e, "keyvalue needs a dict or a list, not a %s", value_type_name(data));
	for (size_t i = 0; i < data->len; i++) {
		const struct value *item = data->items[i];

		if (!is_dict && (!value_is_sequence(item) || item->len != 2))
			return err_set(e, "item %zu of the list is not a pair", i + 1);
		struct str value = value_show(ar, is_dict ? item : item->items[1]);

		buf_separate(out, o->line_ending);
		buf_printf(out, "%s%s%s",
		    value_show_text(ar, is_dict ? data->keys[i] : item->items[0]), o->separator,
		    value_truthy(o->quoting) ? shell_quote(ar, value) : value.ptr);
	}
	return 0;
}

struct value *
keyvalue_read(struct arena *ar, struct str text, const struct value *options, struct err *e)
{
	const struct keyvalue_options *o = args_bind(ar, &keyvalue_signature, NULL, options, e);
	struct value *data = dict_new(ar);
	struct str line;
	struct str key;
	struct str value;

	for (size_t number = 1; o != NULL && str_next_line(&text, &line); number++) {
		if (!str_cut(line, o->separator, &key, &value))
			return err_null(e, "line %zu has no '%s'", number, o->separator);
		if (value_given(o->quoting) && !value_truthy(o->quoting) && value.len >= 2 &&
		    str_only(str_slice(value, 0, 1), "'\"") &&
		    value.ptr[value.len - 1] == value.ptr[0])
			value = str_slice(value, 1, value.len - 1);
		dict_put(data, value_str(ar, key), value_str(ar, value));
	}
	return o != NULL ? data : NULL;
}
