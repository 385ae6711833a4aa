/* The keyvalue serializer: lines of the form KEY=VALUE. */

#include <string.h>

#include "base/buf.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/line.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/args.h"
#include "data/container.h"
#include "data/formats/format.h"
#include "data/formats/rewrite.h"
#include "data/show.h"
#include "data/value.h"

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

static int
write_keyvalue(struct buf *out, struct value *data, const void *options, struct err *e)
{
	const struct keyvalue_options *o = options;
	struct arena *ar = out->arena;
	bool is_dict = data->kind == VALUE_DICT;

	if (!value_is_container(data))
		return err_set(
		    e, "keyvalue needs a dict or a list, not a %s", value_type_name(data));
	for (size_t i = 0; i < data->len; i++) {
		const struct value *item = data->items[i];

		if (!is_dict && (!value_is_sequence(item) || item->len != 2))
			return err_set(e, "item %zu of the list is not a pair", i + 1);
		const char *key = value_show_text(ar, is_dict ? data->keys[i] : item->items[0]);
		struct str value = value_show(ar, is_dict ? item : item->items[1]);
		bool quotes = value_truthy(o->quoting);

		if (strpbrk(key, "\r\n") != NULL ||
		    (!quotes && str_find(text_chomp(value), STR("\n")) != STR_NOT_FOUND))
			return err_set(
			    e, "item %zu has a newline, which would start another key", i + 1);
		buf_separate(out, o->line_ending);
		buf_printf(
		    out, "%s%s%s", key, o->separator, quotes ? shell_quote(ar, value) : value.ptr);
	}
	return 0;
}

static bool
is_blank_or_comment(struct str line)
{
	return str_trim(line).len == 0 || str_starts(str_trim(line), "#");
}

/* A merge sets `trims`, so that it finds the key A in the line "A = 1". */
static bool
split_line(const struct keyvalue_options *o, struct str line, bool trims, struct str *key,
    struct str *value)
{
	line = text_chomp(trims ? text_strip_left(line, TEXT_BLANKS) : line);
	if (is_blank_or_comment(line) || !str_cut(line, o->separator, key, value))
		return false;
	if (trims) {
		*key = str_trim(*key);
		*value = str_trim(*value);
	}
	return true;
}

static struct str
without_quotes(struct str value)
{
	bool is_quoted = value.len >= 2 && str_only(str_slice(value, 0, 1), "'\"") &&
	    value.ptr[value.len - 1] == value.ptr[0];

	return is_quoted ? str_slice(value, 1, value.len - 1) : value;
}

static struct value *
read_lines(
    struct arena *ar, struct str text, const struct keyvalue_options *o, bool trims, struct err *e)
{
	bool dequotes = value_given(o->quoting) && !value_truthy(o->quoting);
	struct value *data = dict_new(ar);
	struct str line;
	struct str key;
	struct str value;

	text = utf8_without_bom(text);
	for (size_t number = 1; text_next_line(&text, &line); number++) {
		if (split_line(o, line, trims, &key, &value))
			dict_put(data, value_str(ar, key),
			    value_str(ar, dequotes ? without_quotes(value) : value));
		else if (!is_blank_or_comment(line))
			return err_null(e, "line %zu has no '%s'", number, o->separator);
	}
	return data;
}

static struct value *
read_keyvalue(struct arena *ar, struct str text, const void *options, struct err *e)
{
	return read_lines(ar, text, options, false, e);
}

static struct value *
read_to_merge(struct arena *ar, struct str text, const void *options, struct err *e)
{
	return read_lines(ar, text, options, true, e);
}

/* The new values are taken from the written text, where they have their quotes. */
static int
edit_keyvalue(struct rewrite *r, const struct value *old, struct value *wanted)
{
	struct value *changed = dict_new(r->arena);
	struct buf added = buf_new(r->arena);
	struct str line;
	struct str key;
	struct str value;

	for (struct str rest = r->written; text_next_line(&rest, &line);) {
		if (!split_line(r->read_options, line, true, &key, &value))
			continue;
		struct value *name = value_str(r->arena, key);

		if (str_starts(value, "'") && without_quotes(value).len == value.len)
			return err_set(r->err, "the value of %s has a newline", name->str.ptr);
		if (dict_find(old, name) == NULL)
			buf_add(&added, line);
		else if (!rewrite_same(dict_find(old, name), dict_find(wanted, name)))
			dict_put(changed, name, value_str(r->arena, value));
	}
	for (struct str rest = r->text; text_next_line(&rest, &line);) {
		if (!split_line(r->read_options, line, true, &key, &value))
			continue;
		const struct value *new = dict_find(changed, value_str(r->arena, key));
		size_t start = (size_t)(value.ptr - r->text.ptr);

		if (new != NULL)
			rewrite_replace(r, start, start + value.len, new->str);
	}
	if (added.len > 0)
		rewrite_add_at_end(r, buf_str(&added));
	return 0;
}

const struct format format_keyvalue = { .options = SIGNATURE("keyvalue", NULL, keyvalue_spec,
					    struct keyvalue_options),
	.write = write_keyvalue,
	.read = read_keyvalue,
	.edit = edit_keyvalue,
	.read_to_merge = read_to_merge,
	.reads_with_options = true };
