/* The methods that ask about the characters of a str or bytes, or map them to others. */

#include "base/buf.h"
#include "base/err.h"
#include "base/utf8.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/format.h"
#include "jinja/library/library.h"
#include "jinja/library/text.h"
#include "jinja/library/unicode.h"

static struct value *
method_restyle(struct builtin_call *c)
{
	return text_restyle(c->arena, c->arg[0], (enum text_style)c->variant);
}

static struct value *
method_is_class(struct builtin_call *c)
{
	const struct value *self = c->arg[0];

	for (size_t at = 0; at < self->str.len;) {
		bool starts_name = at == 0 && c->variant == UNICODE_NAME_REST;

		if (!unicode_is(text_next(self, &at),
			starts_name ? UNICODE_NAME_START : (enum unicode_class)c->variant))
			return value_bool(false);
	}
	return value_bool(self->str.len > 0);
}

bool
library_has_style(const struct value *text, enum text_style style)
{
	bool any_cased = false;
	bool after_cased = false;

	for (size_t at = 0; at < text->str.len;) {
		uint32_t c = text_next(text, &at);
		bool cased = unicode_is_cased(c);
		bool lower_wanted = style == STYLE_LOWER || (style == STYLE_TITLE && after_cased);

		if (cased && unicode_is(c, UNICODE_LOWER) != lower_wanted)
			return false;
		if (style == STYLE_UPPER && unicode_is(c, UNICODE_TITLE))
			return false;
		after_cased = cased;
		any_cased |= cased;
	}
	return any_cased;
}

static struct value *
method_has_style(struct builtin_call *c)
{
	return value_bool(library_has_style(c->arg[0], (enum text_style)c->variant));
}

static struct value *
method_isspace(struct builtin_call *c)
{
	return value_bool(c->arg[0]->str.len > 0 &&
	    text_strip(c->arena, c->arg[0], NULL, SIDE_LEFT)->str.len == 0);
}

static struct value *
method_isascii(struct builtin_call *c)
{
	for (size_t at = 0; at < c->arg[0]->str.len;)
		if (text_next(c->arg[0], &at) >= 0x80)
			return value_bool(false);
	return value_bool(true);
}

static struct value *
method_isprintable(struct builtin_call *c)
{
	for (size_t at = 0; at < c->arg[0]->str.len;)
		if (!utf8_is_printable(text_next(c->arg[0], &at)))
			return value_bool(false);
	return value_bool(true);
}

static struct value *
next_code(struct arena *ar, const struct value *text, size_t *at)
{
	return value_int(ar, text_next(text, at));
}

static struct value *
table_from_dict(struct builtin_call *c, const struct value *dict)
{
	struct value *table = dict_new(c->arena);

	for (size_t i = 0; i < dict->len; i++) {
		struct value *key = dict->keys[i];
		size_t at = 0;

		if (key->kind == VALUE_STR && text_length(key) == 1)
			key = next_code(c->arena, key, &at);
		if (key->kind != VALUE_INT)
			return err_null(
			    c->err, "maketrans: a key must be one character or its number");
		dict_put(table, key, dict->items[i]);
	}
	return table;
}

static struct value *
method_maketrans(struct builtin_call *c)
{
	const struct value *from = c->arg[1];
	const struct value *to = c->arg[2];
	struct value *table = dict_new(c->arena);

	if (from->kind == VALUE_DICT && to == NULL)
		return table_from_dict(c, from);
	if (from->kind != VALUE_STR || to == NULL || text_length(from) != text_length(to))
		return err_null(c->err, "maketrans needs a dict, or two texts of the same length");
	for (size_t at = 0, other = 0; at < from->str.len;)
		dict_put(table, next_code(c->arena, from, &at), next_code(c->arena, to, &other));
	for (size_t at = 0; c->arg[3] != NULL && at < c->arg[3]->str.len;)
		dict_put(table, next_code(c->arena, c->arg[3], &at), value_none());
	return table;
}

static struct value *
method_translate(struct builtin_call *c)
{
	struct buf out = buf_new(c->arena);

	for (size_t at = 0; at < c->arg[0]->str.len;) {
		struct value code = { .kind = VALUE_INT, .integer = text_next(c->arg[0], &at) };
		const struct value *mapped = dict_find(c->arg[1], &code);

		if (mapped == NULL)
			mapped = &code;
		if (mapped->kind == VALUE_INT && mapped->integer >= 0 &&
		    mapped->integer <= UTF8_LAST)
			utf8_add(&out, (uint32_t)mapped->integer);
		else if (mapped->kind != VALUE_STR && mapped->kind != VALUE_NONE)
			return err_null(
			    c->err, "translate: %s is no character", value_repr(c->arena, mapped));
		else if (mapped->kind == VALUE_STR && text_add(c->jinja, &out, mapped->str) < 0)
			return NULL;
	}
	return text_like(c->arena, c->arg[0], buf_str(&out));
}

static struct value *
method_format(struct builtin_call *c)
{
	return format_fields(c->jinja, c->arg[0], c->arg[1], c->arg[2]);
}

static struct value *
method_format_map(struct builtin_call *c)
{
	return format_fields(c->jinja, c->arg[0], list_new(c->arena), c->arg[1]);
}

const struct jinja_builtin library_character_methods[] = {
	{ "capitalize", "self", method_restyle, STYLE_CAPITALIZED },
	{ "isalnum", "self", method_is_class, UNICODE_ALNUM },
	{ "isalpha", "self", method_is_class, UNICODE_ALPHA },
	{ "isascii", "self", method_isascii, 0 },
	{ "isdigit", "self", method_is_class, UNICODE_DIGIT },
	{ "islower", "self", method_has_style, STYLE_LOWER },
	{ "isspace", "self", method_isspace, 0 },
	{ "istitle", "self", method_has_style, STYLE_TITLE },
	{ "isupper", "self", method_has_style, STYLE_UPPER },
	{ "lower", "self", method_restyle, STYLE_LOWER },
	{ "swapcase", "self", method_restyle, STYLE_SWAPPED },
	{ "title", "self", method_restyle, STYLE_TITLE },
	{ "upper", "self", method_restyle, STYLE_UPPER },
	{ 0 },
};

const struct jinja_builtin library_str_methods[] = {
	{ "casefold", "self", method_restyle, STYLE_FOLDED },
	{ "format", "self *args **kwargs", method_format, 0 },
	{ "format_map", "self mapping:d", method_format_map, 0 },
	{ "isdecimal", "self", method_is_class, UNICODE_DECIMAL },
	{ "isidentifier", "self", method_is_class, UNICODE_NAME_REST },
	{ "isnumeric", "self", method_is_class, UNICODE_NUMERIC },
	{ "isprintable", "self", method_isprintable, 0 },
	{ "maketrans", "self x y:s? z:s?", method_maketrans, 0 },
	{ "translate", "self table:d", method_translate, 0 },
	{ 0 },
};
