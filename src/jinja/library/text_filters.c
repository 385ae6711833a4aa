/* Jinja's filters for plain text, such as upper, replace and format. */

#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/format.h"
#include "jinja/library/library.h"
#include "jinja/library/text.h"
#include "jinja/library/unicode.h"
#include "jinja/runtime.h"

static struct value *
filter_default(struct builtin_call *c)
{
	if (!jinja_is_undefined(c->arg[0]) && (!value_truthy(c->arg[2]) || value_truthy(c->arg[0])))
		return c->arg[0];
	return c->arg[1] != NULL ? c->arg[1] : value_text(c->arena, "");
}

static struct value *
filter_attr(struct builtin_call *c)
{
	struct value *owner = c->arg[0];

	if (owner->kind != VALUE_DICT)
		return jinja_attribute(c->jinja, owner, c->arg[1]);
	struct value *method = builtin_method(c->jinja, owner, c->arg[1]->str.ptr);
	return method != NULL ?
	    method :
	    jinja_undefined(c->jinja, "the filter attr does not find a dict's keys");
}

static struct value *
filter_string(struct builtin_call *c)
{
	return c->arg[0];
}

static struct value *
filter_restyle(struct builtin_call *c)
{
	return text_restyle(c->arena, c->arg[0], (enum text_style)c->variant);
}

static bool
is_word_boundary(uint32_t character)
{
	return utf8_is_space(character) ||
	    (character > 0 && character < 0x80 && strchr("-({[<", (int)character) != NULL);
}

/* Unlike str.title(), this starts a word only after white space, a dash or an opening bracket. */
static struct value *
filter_title(struct builtin_call *c)
{
	struct str s = c->arg[0]->str;
	struct buf out = buf_new(c->arena);

	for (size_t end = 0; end < s.len;) {
		uint32_t first = utf8_next(s, &end);
		size_t start = end;

		for (size_t at = end; !is_word_boundary(first) && at < s.len &&
		     !is_word_boundary(utf8_next(s, &at));)
			end = at;
		unicode_add_in_case(&out, first, CASE_UPPER);
		buf_add(&out,
		    text_restyle(
			c->arena, value_str(c->arena, str_slice(s, start, end)), STYLE_LOWER)
			->str);
	}
	return value_from_buf(&out);
}

static struct value *
filter_trim(struct builtin_call *c)
{
	return text_strip(c->arena, c->arg[0], c->arg[1], SIDE_BOTH);
}

static struct value *
filter_replace(struct builtin_call *c)
{
	struct value *s = c->arg[0];
	struct value *replacement = c->arg[2];

	if (!c->jinja->autoescape) {
		s = value_str(c->arena, s->str);
	} else if (s->flavor == FLAVOR_MARKUP || c->arg[1]->flavor == FLAVOR_MARKUP ||
	    replacement->flavor == FLAVOR_MARKUP) {
		s = jinja_escape(c->jinja, s);
		replacement = jinja_escape(c->jinja, replacement);
	}
	return text_replace(
	    c->jinja, s, c->arg[1]->str, replacement->str, builtin_int(c->arg[3], -1));
}

static struct value *
filter_format(struct builtin_call *c)
{
	if (c->arg[1]->len > 0 && c->arg[2]->len > 0)
		return err_null(c->err, "format takes positional arguments or keywords, not both");
	c->arg[1]->kind = VALUE_TUPLE;
	return format_percent(c->jinja, c->arg[0], c->arg[2]->len > 0 ? c->arg[2] : c->arg[1]);
}

static struct value *
filter_wordcount(struct builtin_call *c)
{
	struct str s = c->arg[0]->str;
	bool in_word = false;
	int64_t count = 0;

	for (size_t at = 0; at < s.len;) {
		uint32_t character = utf8_next(s, &at);
		bool letter = character == '_' || unicode_is(character, UNICODE_ALNUM);

		count += letter && !in_word;
		in_word = letter;
	}
	return value_int(c->arena, count);
}

static struct value *
filter_truncate(struct builtin_call *c)
{
	struct str s = c->arg[0]->str;
	struct str end = builtin_str(c->arg[3], "...");
	int64_t length = builtin_int(c->arg[1], 255);
	int64_t leeway = builtin_int(c->arg[4], 5);
	struct buf out = buf_new(c->arena);

	if (length < (int64_t)utf8_length(end) || leeway < 0)
		return err_null(c->err,
		    "truncate: the length must have room for the end, and the leeway cannot be "
		    "negative");
	if ((int64_t)utf8_length(s) - leeway <= length)
		return c->arg[0];
	s.len = utf8_offset(s, (size_t)length - utf8_length(end));
	buf_add(&out, value_truthy(c->arg[2]) ? s : str_slice(s, 0, str_find_last(s, STR(" "))));
	buf_add(&out, end);
	return text_like(c->arena, c->arg[0], buf_str(&out));
}

const struct jinja_builtin library_text_filters[] = {
	{ "attr", "obj name:t", filter_attr, 0 },
	{ "capitalize", "s:t", filter_restyle, STYLE_CAPITALIZED },
	{ "d", "value:u default_value:u? boolean?", filter_default, 0 },
	{ "default", "value:u default_value:u? boolean?", filter_default, 0 },
	{ "format", "value:t *args **kwargs", filter_format, 0 },
	{ "lower", "s:t", filter_restyle, STYLE_LOWER },
	{ "replace", "s:t old:t new:t count:i?", filter_replace, 0 },
	{ "string", "value:t", filter_string, 0 },
	{ "title", "s:t", filter_title, 0 },
	{ "trim", "value:t chars:s?", filter_trim, 0 },
	{ "truncate", "s:s length:i? killwords? end:s? leeway:i?", filter_truncate, 0 },
	{ "upper", "s:t", filter_restyle, STYLE_UPPER },
	{ "wordcount", "s:t", filter_wordcount, 0 },
	{ 0 },
};
