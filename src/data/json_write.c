/* Writes JSON byte for byte as Python's json.dumps() does, since templates depend on that. */

#include <math.h>
#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/json.h"
#include "data/show.h"
#include "data/value.h"

struct writer {
	struct buf *out;
	struct json_format format;
	struct err *err;
	size_t depth;
};

static int write_value(struct writer *, const struct value *);

static bool
is_plain(char c)
{
	return c >= ' ' && c < 0x7f && c != '"' && c != '\\';
}

static void
write_string(struct writer *w, struct str s)
{
	static const char escaped[] = "\"\\\b\f\n\r\t";

	buf_add_char(w->out, '"');
	for (size_t at = 0; at < s.len;) {
		size_t start = at;

		while (at < s.len && is_plain(s.ptr[at]))
			at++;
		buf_add(w->out, str_slice(s, start, at));
		if (at == s.len)
			break;
		uint32_t c = utf8_next(s, &at);
		const char *special =
		    c < 0x80 ? memchr(escaped, (int)c, sizeof(escaped) - 1) : NULL;

		if (utf8_is_stray(c))
			c = UTF8_REPLACEMENT;
		/*
		 * A result may reach a terminal, so its controls are escaped beyond what JSON asks.
		 */
		bool as_is =
		    c >= ' ' && (c < 0x7f || !(w->format.ascii || (w->format.lenient && c < 0xa0)));

		if (special != NULL)
			buf_printf(w->out, "\\%c", "\"\\bfnrt"[special - escaped]);
		else if (as_is || (c == 0x7f && !w->format.lenient))
			utf8_add(w->out, c);
		else if (c < 0x10000)
			buf_printf(w->out, "\\u%04x", c);
		else
			buf_printf(
			    w->out, "\\u%04x\\u%04x", 0xd7c0 + (c >> 10), 0xdc00 + (c & 0x3ff));
	}
	buf_add_char(w->out, '"');
}

static void
start_line(struct writer *w)
{
	if (w->format.indent == NULL)
		return;
	buf_add_char(w->out, '\n');
	buf_repeat(w->out, str_of(w->format.indent), w->depth);
}

static int
write_key(struct writer *w, const struct value *key)
{
	bool bare = key->kind < VALUE_STR && !(key->kind == VALUE_FLOAT && w->format.lenient);

	if (bare) {
		buf_add_char(w->out, '"');
		write_value(w, key);
		buf_add_char(w->out, '"');
	} else if (key->kind == VALUE_STR || w->format.lenient) {
		write_string(w, value_show(w->out->arena, key));
	} else {
		return err_set(w->err, "a %s cannot be a key in JSON", value_type_name(key));
	}
	buf_add_text(w->out, w->format.key_separator);
	return 0;
}

static int
write_members(struct writer *w, const struct value *v)
{
	bool is_dict = v->kind == VALUE_DICT;
	const struct value *sorted =
	    is_dict && w->format.sort_keys ? value_sorted_keys(w->out->arena, v) : NULL;

	buf_add_char(w->out, is_dict ? '{' : '[');
	w->depth++;
	for (size_t i = 0; i < v->len; i++) {
		const struct value *item =
		    sorted != NULL ? dict_find(v, sorted->items[i]) : v->items[i];

		if (w->out->len > SHOW_SIZE_MAX)
			return err_set(
			    w->err, "the JSON would be above %zu MiB", SHOW_SIZE_MAX / MIB);
		buf_add_text(w->out, i > 0 ? w->format.item_separator : "");
		start_line(w);
		if ((is_dict && write_key(w, sorted != NULL ? sorted->items[i] : v->keys[i]) < 0) ||
		    write_value(w, item != NULL ? item : value_none()) < 0)
			return -1;
	}
	w->depth--;
	if (v->len > 0)
		start_line(w);
	buf_add_char(w->out, is_dict ? '}' : ']');
	return 0;
}

static void
write_not_finite(struct writer *w, double number)
{
	const char *name = number < 0 ? "-Infinity" : "Infinity";

	buf_printf(w->out, w->format.lenient ? "\"%s\"" : "%s", isnan(number) ? "NaN" : name);
}

static int
write_value(struct writer *w, const struct value *v)
{
	if (!w->format.lenient &&
	    (v->kind == VALUE_BYTES || v->kind == VALUE_SET || v->kind == VALUE_OBJECT))
		return err_set(w->err, "JSON cannot hold a value of type %s", value_type_name(v));
	if (value_is_container(v)) {
		if (!value_descend(v))
			return value_check_walk(w->err);
		int rc = write_members(w, v);
		value_ascend();
		return rc;
	}
	if (v->kind == VALUE_NONE)
		buf_add_text(w->out, "null");
	else if (v->kind == VALUE_BOOL)
		buf_add_text(w->out, v->boolean ? "true" : "false");
	else if (v->kind == VALUE_FLOAT && !isfinite(v->real))
		write_not_finite(w, v->real);
	else if (value_is_number(v))
		value_add_repr(w->out, v);
	else
		write_string(w, v->kind == VALUE_BYTES ? v->str : value_show(w->out->arena, v));
	return 0;
}

int
json_write(struct buf *out, const struct value *v, struct json_format format, struct err *e)
{
	struct writer w = { .out = out, .format = format, .err = e };

	if (format.item_separator == NULL)
		w.format.item_separator = format.indent != NULL ? "," : ", ";
	if (format.key_separator == NULL)
		w.format.key_separator = ": ";
	return write_value(&w, v);
}
