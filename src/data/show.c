#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/show.h"
#include "data/value.h"

/* Such as the duration of every state. It has at most 15 digits, so none of them is in doubt. */
static bool
show_thousandths(struct buf *out, double number)
{
	if (!(number > 0 && number < 1e12))
		return false;
	int64_t count = (int64_t)(number * 1000 + 0.5);

	if ((double)count / 1000 != number)
		return false;
	buf_printf(out, "%" PRId64 ".%03d", count / 1000, (int)(count % 1000));
	buf_truncate(out, out->len - (count % 10 == 0) - (count % 100 == 0));
	return true;
}

void
show_float(struct buf *out, double number)
{
	char text[40];
	/* A normal number that fewer digits would give back is the same with zeros after them. */
	int decimals = isnormal(number) ? DBL_DIG - 1 : 0;

	if (!isfinite(number)) {
		buf_add_text(out, number < 0 ? "-" : "");
		buf_add_text(out, isnan(number) ? "nan" : "inf");
		return;
	}
	if (show_thousandths(out, number))
		return;
	for (;; decimals++) {
		snprintf(text, sizeof(text), "%.*e", decimals, number);
		if (decimals == 16 || strtod(text, NULL) == number)
			break;
	}
	const char *end = text + strcspn(text, "e");
	int exponent = (int)strtol(end + 1, NULL, 10);

	while (decimals > 0 && *--end == '0')
		decimals--;
	if (exponent < -4 || exponent >= 16)
		buf_printf(out, "%.*e", decimals, number);
	else
		buf_printf(out, "%.*f", MAX_OF(decimals - exponent, 1), number);
}

static void
add_quoted(struct buf *out, struct str s, bool bytes)
{
	bool apostrophe = str_find(s, STR("'")) != STR_NOT_FOUND;
	uint32_t quote = apostrophe && str_find(s, STR("\"")) == STR_NOT_FOUND ? '"' : '\'';

	buf_printf(out, "%s%c", bytes ? "b" : "", (int)quote);
	for (size_t at = 0; at < s.len;) {
		uint32_t c = bytes ? (unsigned char)s.ptr[at++] : utf8_next(s, &at);

		if (c == quote || c == '\\')
			buf_printf(out, "\\%c", (int)c);
		else if (c == '\t' || c == '\n' || c == '\r')
			buf_printf(out, "\\%c", "tn..r"[c - '\t']);
		else if (utf8_is_printable(c) && !(bytes && c >= 0x80))
			utf8_add(out, c);
		else if (c < 0x100)
			buf_printf(out, "\\x%02x", c);
		else
			buf_printf(out, c < 0x10000 ? "\\u%04x" : "\\U%08x", c);
	}
	buf_add_char(out, (int)quote);
}

static void
add_members(struct buf *out, const struct value *v, const char *open, const char *close)
{
	if (!value_descend(v))
		return;
	buf_add_text(out, open);
	for (size_t i = 0; i < v->len; i++) {
		if (out->len > SHOW_SIZE_MAX) {
			value_abandon_walk();
			break;
		}
		buf_add_text(out, i > 0 ? ", " : "");
		if (v->kind == VALUE_DICT) {
			value_add_repr(out, v->keys[i]);
			buf_add_text(out, ": ");
		}
		value_add_repr(out, v->items[i]);
	}
	buf_add_text(out, close);
	value_ascend();
}

static void
add_list(struct buf *out, const struct value *v)
{
	if (v->flavor == FLAVOR_KEYS)
		add_members(out, v, "dict_keys([", "])");
	else if (v->flavor == FLAVOR_VALUES)
		add_members(out, v, "dict_values([", "])");
	else if (v->flavor == FLAVOR_ITEMS)
		add_members(out, v, "dict_items([", "])");
	else
		add_members(out, v, "[", "]");
}

void
value_add_repr(struct buf *out, const struct value *v)
{
	switch (v->kind) {
	case VALUE_NONE:
		buf_add_text(out, "None");
		break;
	case VALUE_BOOL:
		buf_add_text(out, v->boolean ? "True" : "False");
		break;
	case VALUE_INT:
		buf_printf(out, "%" PRId64, v->integer);
		break;
	case VALUE_BIGINT:
		buf_add(out, v->str);
		break;
	case VALUE_FLOAT:
		show_float(out, v->real);
		break;
	case VALUE_STR:
	case VALUE_BYTES:
		add_quoted(out, v->str, v->kind == VALUE_BYTES);
		break;
	case VALUE_LIST:
		add_list(out, v);
		break;
	case VALUE_TUPLE:
		add_members(out, v, "(", v->len == 1 ? ",)" : ")");
		break;
	case VALUE_DICT:
		add_members(out, v, "{", "}");
		break;
	case VALUE_SET:
		add_members(out, v, v->len > 0 ? "{" : "set(", v->len > 0 ? "}" : ")");
		break;
	case VALUE_OBJECT:
		if (v->class->show != NULL)
			v->class->show(out, v);
		else
			buf_printf(out, "<%s>", v->class->name);
		break;
	}
}

void
value_add_str(struct buf *out, const struct value *v)
{
	if (v->kind == VALUE_STR)
		buf_add(out, v->str);
	else
		value_add_repr(out, v);
}

struct str
value_show(struct arena *ar, const struct value *v)
{
	struct buf out = buf_new(ar);

	if (v->kind == VALUE_STR)
		return v->str;
	value_add_repr(&out, v);
	return buf_str(&out);
}

const char *
value_show_text(struct arena *ar, const struct value *v)
{
	return value_show(ar, v).ptr;
}

const char *
value_repr(struct arena *ar, const struct value *v)
{
	struct buf out = buf_new(ar);

	value_add_repr(&out, v);
	return buf_text(&out);
}

struct str
value_join(struct arena *ar, const struct value *items, const char *separator)
{
	struct buf out = buf_new(ar);

	for (size_t i = 0; i < items->len && out.len <= SHOW_SIZE_MAX; i++) {
		buf_add_text(&out, i > 0 ? separator : "");
		value_add_str(&out, items->items[i]);
	}
	if (out.len > SHOW_SIZE_MAX)
		value_abandon_walk();
	return buf_str(&out);
}
