#include <jansson.h>
#include <math.h>
#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/random.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/json.h"
#include "data/json_extras.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"

struct writer {
	struct buf *out;
	struct json_format format;
	struct err *err;
	size_t depth;
};

static int write_value(struct writer *, const struct value *);

static struct value *
convert_string(struct arena *ar, struct str string, const char *tag)
{
	return tag != NULL ? json_extras_reveal(ar, string, tag) : value_str(ar, string);
}

/* `tag` is that of json_extras_hide(), or NULL. */
static struct value *
convert(struct arena *ar, json_t *json, const char *tag, size_t depth)
{
	struct value *v;

	if (depth > YAML_DEPTH_MAX)
		return NULL;
	switch (json_typeof(json)) {
	case JSON_OBJECT:
		v = dict_new(ar);
		for (void *at = json_object_iter(json); at != NULL;
		     at = json_object_iter_next(json, at)) {
			struct value *item =
			    convert(ar, json_object_iter_value(at), tag, depth + 1);

			if (item == NULL)
				return NULL;
			dict_put(
			    v, convert_string(ar, str_of(json_object_iter_key(at)), tag), item);
		}
		return v;
	case JSON_ARRAY:
		v = list_new(ar);
		for (size_t i = 0; i < json_array_size(json); i++) {
			struct value *item = convert(ar, json_array_get(json, i), tag, depth + 1);

			if (item == NULL)
				return NULL;
			list_add(v, item);
		}
		return v;
	case JSON_STRING:
		return convert_string(
		    ar, (struct str){ json_string_value(json), json_string_length(json) }, tag);
	case JSON_INTEGER:
		return value_int(ar, json_integer_value(json));
	case JSON_REAL:
		return value_float(ar, json_real_value(json));
	default:
		return json_is_null(json) ? value_none() : value_bool(json_is_true(json));
	}
}

struct value *
json_parse(struct arena *ar, struct str text, const char *file, struct err *e)
{
	const size_t flags = JSON_DECODE_ANY | JSON_ALLOW_NUL;
	const char *tag = NULL;
	json_error_t problem;

	text = str_from(utf8_without_bom(text), 0);
	json_t *json = json_loadb(text.ptr, text.len, flags, &problem);
	if (json == NULL) {
		tag = str_printf(ar, "~%s", random_hex(ar, 12));
		text = json_extras_hide(ar, text, tag);
		json = json_loadb(text.ptr, text.len, flags, &problem);
	}
	if (json == NULL) {
		if (file != NULL)
			err_format(e, "%s:%d: bad JSON: %s", file, problem.line, problem.text);
		else
			err_format(e, "line %d of the JSON: %s", problem.line, problem.text);
		if (str_find(text, str_of(tag)) == STR_NOT_FOUND)
			err_show_source(e, text, (size_t)MAX_OF(problem.position - 1, 0));
		return NULL;
	}
	struct value *v = convert(ar, json, tag, 0);
	json_decref(json);
	return v != NULL ? v : err_null(e, "the JSON is nested more than %d deep", YAML_DEPTH_MAX);
}

static void
write_string(struct writer *w, struct str s)
{
	static const char escaped[] = "\"\\\b\f\n\r\t";

	buf_add_char(w->out, '"');
	for (size_t at = 0; at < s.len;) {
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
	const struct value *keys = NULL;

	if (v->kind == VALUE_DICT)
		keys = w->format.sort_keys ? value_sorted_keys(w->out->arena, v) :
					     dict_keys(w->out->arena, v);
	buf_add_char(w->out, keys != NULL ? '{' : '[');
	w->depth++;
	for (size_t i = 0; i < v->len; i++) {
		const struct value *item = keys != NULL && w->format.sort_keys ?
		    dict_find(v, keys->items[i]) :
		    v->items[i];

		if (w->out->len > SHOW_SIZE_MAX)
			return err_set(
			    w->err, "the JSON would be above %zu MiB", SHOW_SIZE_MAX / MIB);
		buf_add_text(w->out, i > 0 ? w->format.item_separator : "");
		start_line(w);
		if ((keys != NULL && write_key(w, keys->items[i]) < 0) ||
		    write_value(w, item != NULL ? item : value_none()) < 0)
			return -1;
	}
	w->depth--;
	if (v->len > 0)
		start_line(w);
	buf_add_char(w->out, keys != NULL ? '}' : ']');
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
