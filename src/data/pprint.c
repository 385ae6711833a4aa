#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/pprint.h"
#include "data/show.h"
#include "data/value.h"

#define WIDTH 80

struct position {
	size_t indent;
	size_t closing; /* columns that the brackets after the value need */
};

static const char *
brackets_of(const struct value *v)
{
	if (v->kind == VALUE_LIST)
		return "[]";
	return v->kind == VALUE_TUPLE ? "()" : "{}";
}

/* A copy in which dicts and sets are sorted. */
static struct value *
in_order(struct arena *ar, struct value *v)
{
	if (!value_is_container(v) || (v->kind == VALUE_LIST && v->flavor != FLAVOR_PLAIN) ||
	    !value_descend(v))
		return v;
	struct value *copy = container_new(ar, v->kind);
	const struct value *keys = value_is_sequence(v) ? NULL : value_sorted_keys(ar, v);

	for (size_t i = 0; i < v->len; i++) {
		if (keys == NULL)
			list_add(copy, in_order(ar, v->items[i]));
		else
			dict_put(copy, keys->items[i],
			    in_order(ar, v->items[dict_index(v, keys->items[i])]));
	}
	value_ascend();
	return copy;
}

static bool
fits(struct arena *ar, const struct value *v, struct position at)
{
	return utf8_length(str_of(value_repr(ar, v))) + at.indent + at.closing <= WIDTH;
}

static void
break_line(struct buf *out, size_t indent)
{
	buf_add_char(out, '\n');
	buf_repeat(out, STR(" "), indent);
}

/* The end of the word at `at`, with the white space after it. */
static size_t
word_end(struct str s, size_t at)
{
	bool in_space = false;

	for (size_t next = at; next < s.len; at = next) {
		bool space = utf8_is_space(utf8_next(s, &next));

		if (in_space && !space)
			break;
		in_space = space;
	}
	return at;
}

/* Cuts a line into pieces that fit, between its words. */
static void
cut_line(struct arena *ar, struct value *pieces, struct str line, struct position at)
{
	size_t start = 0;

	for (size_t end = word_end(line, 0); end < line.len;) {
		size_t next = word_end(line, end);

		if (!fits(ar, value_str(ar, str_slice(line, start, next)),
			(struct position){ at.indent, next == line.len ? at.closing : 0 })) {
			list_add(pieces, value_str(ar, str_slice(line, start, end)));
			start = end;
		}
		end = next;
	}
	list_add(pieces, value_str(ar, str_from(line, start)));
}

/* Python's splitlines(), with the ends kept. */
static struct value *
split_lines(struct arena *ar, struct str text)
{
	struct value *lines = list_new(ar);

	for (size_t start = 0, at = 0; at < text.len;) {
		uint32_t c = utf8_next(text, &at);
		bool breaks = (c >= '\n' && c <= '\r') || (c >= 0x1c && c <= 0x1e) || c == 0x85 ||
		    c == 0x2028 || c == 0x2029;

		if (at == text.len || (breaks && (c != '\r' || text.ptr[at] != '\n'))) {
			list_add(lines, value_str(ar, str_slice(text, start, at)));
			start = at;
		}
	}
	return lines;
}

static int
add_long_text(struct buf *out, const struct value *v, struct position at)
{
	size_t outermost = at.indent == 0;
	const struct value *lines = split_lines(out->arena, v->str);
	struct value *pieces = list_new(out->arena);

	for (size_t i = 0; i < lines->len; i++)
		cut_line(out->arena, pieces, lines->items[i]->str,
		    (struct position){
			at.indent + outermost, i + 1 == lines->len ? at.closing + outermost : 0 });
	buf_add_text(out, outermost && pieces->len > 1 ? "(" : "");
	for (size_t i = 0; i < pieces->len; i++) {
		if (i > 0)
			break_line(out, at.indent + outermost);
		value_add_repr(out, pieces->items[i]);
		if (out->len > SHOW_SIZE_MAX)
			return -1;
	}
	buf_add_text(out, outermost && pieces->len > 1 ? ")" : "");
	return 0;
}

static int
add_value(struct buf *out, const struct value *v, struct position at)
{
	bool breakable = value_truthy(v) && v->flavor == FLAVOR_PLAIN &&
	    (value_is_container(v) || v->kind == VALUE_STR);

	if (!breakable || fits(out->arena, v, at)) {
		value_add_repr(out, v);
		return out->len > SHOW_SIZE_MAX ? -1 : 0;
	}
	if (v->kind == VALUE_STR)
		return add_long_text(out, v, at);

	size_t comma = v->kind == VALUE_TUPLE && v->len == 1;
	buf_add_char(out, brackets_of(v)[0]);
	for (size_t i = 0; i < v->len; i++) {
		const char *key = v->kind == VALUE_DICT ?
		    str_printf(out->arena, "%s: ", value_repr(out->arena, v->keys[i])) :
		    "";
		bool last = i + 1 == v->len;
		struct position inner = { at.indent + 1 + utf8_length(str_of(key)),
			last ? at.closing + 1 + comma : 1 };

		buf_add_text(out, key);
		if (add_value(out, v->items[i], inner) < 0)
			return -1;
		buf_add_text(out, !last || comma ? "," : "");
		if (!last)
			break_line(out, at.indent + 1);
	}
	buf_add_char(out, brackets_of(v)[1]);
	return 0;
}

int
value_pprint(struct buf *out, struct value *v, struct err *e)
{
	const struct value *ordered = in_order(out->arena, v);

	if (value_check_walk(e) < 0)
		return -1;
	if (add_value(out, ordered, (struct position){ 0 }) < 0)
		return err_set(e, "the text would be above %zu MiB", SHOW_SIZE_MAX / MIB);
	return 0;
}
