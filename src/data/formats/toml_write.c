/* Writes TOML as Python's toml package does. */

#include <string.h>

#include "base/buf.h"
#include "base/str.h"
#include "data/container.h"
#include "data/formats/toml.h"
#include "data/show.h"
#include "data/value.h"

static void
add_string(struct buf *out, struct str text)
{
	static const char specials[] = "\"\\\n\r\t";
	static const char letters[] = "\"\\nrt";

	buf_add_char(out, '"');
	for (size_t i = 0; i < text.len; i++) {
		unsigned char byte = (unsigned char)text.ptr[i];
		const char *special = memchr(specials, byte, sizeof(specials) - 1);

		if (special != NULL)
			buf_printf(out, "\\%c", letters[special - specials]);
		else if (byte < ' ' || byte == 0x7f)
			buf_printf(out, "\\u%04x", byte);
		else
			buf_add_char(out, byte);
	}
	buf_add_char(out, '"');
}

const char *
toml_dotted(struct arena *ar, const char *path, const struct value *key)
{
	struct str name = value_show(ar, key);
	struct buf out = buf_new(ar);

	buf_add_text(&out, path);
	buf_separate(&out, ".");
	if (str_only(name, TOML_BARE_KEY_BYTES))
		buf_add(&out, name);
	else
		add_string(&out, name);
	return buf_text(&out);
}

void
toml_add_value(struct buf *out, const struct value *v)
{
	if (v->kind == VALUE_BOOL) {
		buf_add_text(out, v->boolean ? "true" : "false");
	} else if (value_is_number(v)) {
		value_add_str(out, v);
	} else if (v->kind == VALUE_DICT) {
		buf_add_char(out, '{');
		for (size_t i = 0; i < v->len; i++) {
			buf_printf(out, "%s %s = ", i > 0 ? "," : "",
			    toml_dotted(out->arena, "", v->keys[i]));
			toml_add_value(out, v->items[i]);
		}
		buf_add_text(out, " }");
	} else if (value_is_container(v)) {
		buf_add_char(out, '[');
		for (size_t i = 0; i < v->len; i++) {
			buf_add_char(out, ' ');
			toml_add_value(out, v->items[i]);
			buf_add_char(out, ',');
		}
		buf_add_char(out, ']');
	} else {
		add_string(out, value_show(out->arena, v));
	}
}

static bool
is_array_of_tables(const struct value *v)
{
	for (size_t i = 0; i < v->len; i++)
		if (v->items[i]->kind != VALUE_DICT)
			return false;
	return value_is_sequence(v) && v->len > 0;
}

static void add_array_member(struct buf *, const char *path, const struct value *table);

/* Adds a table's own keys and arrays of tables, and queues the tables in it by their paths. */
static void
add_body(struct buf *out, const char *path, const struct value *table, struct value *queue)
{
	for (size_t i = 0; i < table->len; i++) {
		struct value *item = table->items[i];

		if (item->kind == VALUE_DICT) {
			dict_set(queue, toml_dotted(out->arena, path, table->keys[i]), item);
		} else if (value_given(item) && !is_array_of_tables(item)) {
			buf_printf(out, "%s = ", toml_dotted(out->arena, "", table->keys[i]));
			toml_add_value(out, item);
			buf_add_char(out, '\n');
		}
	}
	for (size_t i = 0; i < table->len; i++) {
		const struct value *array = table->items[i];
		size_t count = is_array_of_tables(array) ? array->len : 0;

		for (size_t j = 0; j < count; j++)
			add_array_member(
			    out, toml_dotted(out->arena, path, table->keys[i]), array->items[j]);
	}
}

/* Writes the tables breadth first. A table that holds only tables needs no heading. */
static void
add_tables(struct buf *out, struct value *queue, bool spaced)
{
	for (size_t i = 0; i < queue->len; i++) {
		const char *path = queue->keys[i]->str.ptr;
		struct buf body = buf_new(out->arena);
		size_t queued = queue->len;

		add_body(&body, path, queue->items[i], queue);
		if (body.len == 0 && queue->len > queued)
			continue;
		if (spaced && !str_ends(buf_str(out), "\n\n"))
			buf_separate(out, "\n");
		buf_printf(out, "[%s]\n%s", path, buf_text(&body));
	}
}

static void
add_array_member(struct buf *out, const char *path, const struct value *table)
{
	struct value *queue = dict_new(out->arena);
	struct buf body = buf_new(out->arena);

	add_body(&body, path, table, queue);
	buf_printf(out, str_starts(buf_str(&body), "[") ? "[[%s]]\n\n%s" : "[[%s]]\n%s\n", path,
	    buf_text(&body));
	add_tables(out, queue, false);
}

bool
toml_has_headings(const struct value *v)
{
	return v->kind == VALUE_DICT || is_array_of_tables(v);
}

void
toml_add_tables(struct buf *out, const char *path, struct value *v)
{
	struct value *queue = dict_new(out->arena);

	if (*path == '\0')
		add_body(out, "", v, queue);
	else if (v->kind == VALUE_DICT)
		dict_set(queue, path, v);
	else
		for (size_t i = 0; i < v->len; i++)
			add_array_member(out, path, v->items[i]);
	add_tables(out, queue, true);
}
