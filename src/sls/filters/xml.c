/*
 * The xml filter: a dict's scalars become attributes, its dicts elements, and its lists repeated
 * elements.
 */

#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/show.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/text.h"
#include "jinja/library/unicode.h"
#include "sls/filters/filters.h"

static int add_element(struct builtin_call *, struct buf *, const struct value *tag,
    const struct value *, size_t depth);

static int
add_name(struct builtin_call *c, struct buf *out, const struct value *name)
{
	bool valid = name->kind == VALUE_STR && name->str.len > 0;

	for (size_t at = 0; valid && at < name->str.len;) {
		bool first = at == 0;
		uint32_t character = utf8_next(name->str, &at);

		valid = unicode_is(character, first ? UNICODE_NAME_START : UNICODE_NAME_REST) ||
		    (!first && (character == '-' || character == '.' || character == ':'));
	}
	if (!valid)
		return err_set(c->err, "%s is not a valid name in XML", value_repr(c->arena, name));
	return text_add(c->jinja, out, name->str);
}

static int
add_escaped(struct builtin_call *c, struct buf *out, const struct value *v)
{
	static const char *const entities[][2] = { { "&", "&amp;" }, { "<", "&lt;" },
		{ ">", "&gt;" }, { "\"", "&quot;" } };
	struct str text = value_show(c->arena, v);

	for (size_t i = 0; i < COUNT_OF(entities); i++)
		text = str_of(str_replace(c->arena, text, entities[i][0], entities[i][1]));
	return text_add(c->jinja, out, text);
}

static bool
is_child(const struct value *v)
{
	return v->kind == VALUE_DICT || v->kind == VALUE_LIST;
}

static int
add_attribute(
    struct builtin_call *c, struct buf *out, const struct value *name, const struct value *v)
{
	buf_add_char(out, ' ');
	if (add_name(c, out, name) < 0)
		return -1;
	buf_add_text(out, "=\"");
	return add_escaped(c, out, v) < 0 ? -1 : text_add(c->jinja, out, STR("\""));
}

/* Adds what comes after an element's name. Returns 1 if the element must be closed, 0 or -1. */
static int
add_contents(struct builtin_call *c, struct buf *out, const struct value *v, size_t depth)
{
	if (v->kind != VALUE_DICT) {
		if (!value_is_number(v) && v->kind != VALUE_STR)
			return err_set(
			    c->err, "%s cannot be an element in XML", value_type_name(v));
		if (value_is_text(v, ""))
			return 0;
		buf_add_char(out, '>');
		return add_escaped(c, out, v) < 0 ? -1 : 1;
	}
	for (size_t i = 0; i < v->len; i++)
		if (!is_child(v->items[i]) && add_attribute(c, out, v->keys[i], v->items[i]) < 0)
			return -1;
	size_t empty = out->len;
	buf_add_text(out, ">\n");
	for (size_t i = 0; i < v->len; i++)
		if (is_child(v->items[i]) &&
		    add_element(c, out, v->keys[i], v->items[i], depth + 1) < 0)
			return -1;
	if (out->len == empty + strlen(">\n")) {
		buf_truncate(out, empty);
		return 0;
	}
	buf_repeat(out, STR(" "), depth);
	return 1;
}

static int
add_element(struct builtin_call *c, struct buf *out, const struct value *tag, const struct value *v,
    size_t depth)
{
	int rc = 0;

	if (!value_descend(v))
		return value_check_walk(c->err);
	if (v->kind == VALUE_LIST) {
		for (size_t i = 0; rc == 0 && i < v->len; i++)
			rc = add_element(c, out, tag, v->items[i], depth);
	} else {
		buf_repeat(out, STR(" "), depth);
		buf_add_char(out, '<');
		rc = add_name(c, out, tag) < 0 ? -1 : add_contents(c, out, v, depth);
		if (rc > 0)
			buf_printf(out, "</%s>\n", tag->str.ptr);
		else
			buf_add_text(out, "/>\n");
	}
	value_ascend();
	return MIN_OF(rc, 0);
}

static struct value *
filter_xml(struct builtin_call *c)
{
	const struct value *document = c->arg[0];
	struct buf out = buf_new(c->arena);

	if (document->len != 1 || document->items[0]->kind == VALUE_LIST)
		return err_null(c->err, "xml needs a dict with one key, for the root element");
	buf_add_text(&out, "<?xml version=\"1.0\" ?>\n");
	if (add_element(c, &out, document->keys[0], document->items[0], 0) < 0)
		return NULL;
	return text_markup(c->arena, buf_str(&out));
}

const struct jinja_builtin salt_xml_filters[] = {
	{ "xml", "value:d", filter_xml, 0 },
	{ 0 },
};
