/* The filters for HTML, XML and URLs. */

#include <ctype.h>
#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/show.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/library.h"
#include "jinja/library/text.h"
#include "jinja/runtime.h"

/* The names of U+00A0 to U+00FF, in order. */
static const char latin_entities[] =
    "nbsp iexcl cent pound curren yen brvbar sect uml copy ordf laquo not shy reg macr deg plusmn "
    "sup2 sup3 acute micro para middot cedil sup1 ordm raquo frac14 frac12 frac34 iquest Agrave "
    "Aacute Acirc Atilde Auml Aring AElig Ccedil Egrave Eacute Ecirc Euml Igrave Iacute Icirc "
    "Iuml ETH Ntilde Ograve Oacute Ocirc Otilde Ouml times Oslash Ugrave Uacute Ucirc Uuml Yacute "
    "THORN szlig agrave aacute acirc atilde auml aring aelig ccedil egrave eacute ecirc euml "
    "igrave iacute icirc iuml eth ntilde ograve oacute ocirc otilde ouml divide oslash ugrave "
    "uacute ucirc uuml yacute thorn yuml";

static const struct {
	const char *name;
	uint32_t character;
} entities[] = { { "amp", '&' }, { "lt", '<' }, { "gt", '>' }, { "quot", '"' }, { "apos", '\'' },
	{ "ndash", 0x2013 }, { "mdash", 0x2014 }, { "lsquo", 0x2018 }, { "rsquo", 0x2019 },
	{ "ldquo", 0x201c }, { "rdquo", 0x201d }, { "bull", 0x2022 }, { "hellip", 0x2026 },
	{ "euro", 0x20ac }, { "trade", 0x2122 }, { "larr", 0x2190 }, { "rarr", 0x2192 } };

static struct value *
filter_escape(struct builtin_call *c)
{
	return jinja_escape(c->jinja, c->variant ? value_str(c->arena, c->arg[0]->str) : c->arg[0]);
}

static struct value *
filter_safe(struct builtin_call *c)
{
	return text_markup(c->arena, c->arg[0]->str);
}

/* 0 for a name that is not known. */
static uint32_t
entity_character(struct str name)
{
	struct str names = str_of(latin_entities);
	struct str word;
	int64_t code = 0;

	if (str_skip(&name, "#")) {
		int base = str_skip(&name, "x") || str_skip(&name, "X") ? 16 : 10;

		return str_to_int(name, base, &code) && code > 0 && code <= UTF8_LAST ?
		    (uint32_t)code :
		    0;
	}
	for (size_t i = 0; i < COUNT_OF(entities); i++)
		if (str_is(name, entities[i].name))
			return entities[i].character;
	for (uint32_t character = 0xa0; str_next_word(&names, &word); character++)
		if (str_equal(word, name))
			return character;
	return 0;
}

static struct value *
unescape(struct arena *ar, struct str rest)
{
	struct buf out = buf_new(ar);
	struct str plain;

	while (str_cut(rest, "&", &plain, &rest)) {
		size_t end = str_find(str_slice(rest, 0, 32), STR(";"));
		uint32_t character =
		    end == STR_NOT_FOUND ? 0 : entity_character(str_slice(rest, 0, end));

		buf_add(&out, plain);
		utf8_add(&out, character != 0 ? character : '&');
		rest = str_from(rest, character != 0 ? end + 1 : 0);
	}
	buf_add(&out, plain);
	return value_from_buf(&out);
}

static struct str
without_spans(struct arena *ar, struct str rest, const char *open, const char *close)
{
	struct buf out = buf_new(ar);
	struct str before;
	struct str inside;
	struct str after;

	while (str_cut(rest, open, &before, &after) && str_cut(after, close, &inside, &after)) {
		buf_add(&out, before);
		rest = after;
	}
	buf_add(&out, rest);
	return buf_str(&out);
}

static struct value *
filter_striptags(struct builtin_call *c)
{
	struct str s = without_spans(
	    c->arena, without_spans(c->arena, c->arg[0]->str, "<!--", "-->"), "<", ">");
	struct buf out = buf_new(c->arena);
	bool after_space = false;

	for (size_t at = 0; at < s.len;) {
		uint32_t character = utf8_next(s, &at);
		bool space = utf8_is_space(character);

		if (!space) {
			buf_separate(&out, after_space ? " " : "");
			utf8_add(&out, character);
		}
		after_space = space;
	}
	return unescape(c->arena, buf_str(&out));
}

static struct value *
filter_xmlattr(struct builtin_call *c)
{
	const struct value *dict = c->arg[0];
	bool leading_space = c->arg[1] == NULL || value_truthy(c->arg[1]);
	struct buf out = buf_new(c->arena);

	for (size_t i = 0; i < dict->len; i++) {
		struct value *key = dict->keys[i];

		if (!value_given(dict->items[i]) || jinja_is_undefined(dict->items[i]))
			continue;
		if (key->kind != VALUE_STR || strpbrk(key->str.ptr, " \t\n\v\f\r/>=") != NULL)
			return err_null(
			    c->err, "%s cannot name an attribute", value_repr(c->arena, key));
		buf_printf(&out, "%s%s=\"", leading_space || out.len > 0 ? " " : "",
		    jinja_escape(c->jinja, key)->str.ptr);
		if (text_add(c->jinja, &out, jinja_escape(c->jinja, dict->items[i])->str) < 0)
			return NULL;
		buf_add_char(&out, '"');
	}
	return (c->jinja->autoescape ? text_markup : value_str)(c->arena, buf_str(&out));
}

static int
add_url_quoted(struct jinja *j, struct buf *out, struct value *v, bool in_query)
{
	if (v->kind != VALUE_BYTES && (v = jinja_text(j, v)) == NULL)
		return -1;
	for (size_t i = 0; i < v->str.len; i++) {
		struct str byte = str_slice(v->str, i, i + 1);

		if (isalnum((unsigned char)*byte.ptr) ||
		    str_only(byte, in_query ? "_.-~" : "_.-~/"))
			buf_add(out, byte);
		else if (in_query && *byte.ptr == ' ')
			buf_add_char(out, '+');
		else
			buf_printf(out, "%%%02X", (unsigned char)*byte.ptr);
	}
	return jinja_check_text(j, (double)out->len);
}

static struct value *
filter_urlencode(struct builtin_call *c)
{
	struct value *pairs = c->arg[0];
	struct buf out = buf_new(c->arena);

	if (!value_is_container(pairs))
		return add_url_quoted(c->jinja, &out, pairs, false) < 0 ? NULL :
									  value_from_buf(&out);
	if (pairs->kind == VALUE_DICT)
		pairs = library_view(c->arena, pairs, FLAVOR_ITEMS);
	for (size_t i = 0; i < pairs->len; i++) {
		const struct value *pair = jinja_iterate(c->jinja, pairs->items[i]);

		if (pair == NULL || pair->len != 2)
			return err_null(c->err, "urlencode needs text, a dict or a list of pairs");
		buf_separate(&out, "&");
		if (add_url_quoted(c->jinja, &out, pair->items[0], true) < 0)
			return NULL;
		buf_add_char(&out, '=');
		if (add_url_quoted(c->jinja, &out, pair->items[1], true) < 0)
			return NULL;
	}
	return value_from_buf(&out);
}

const struct jinja_builtin library_html_filters[] = {
	{ "e", "s:t", filter_escape, false },
	{ "escape", "s:t", filter_escape, false },
	{ "forceescape", "value:t", filter_escape, true },
	{ "safe", "value:t", filter_safe, 0 },
	{ "striptags", "value:t", filter_striptags, 0 },
	{ "urlencode", "value", filter_urlencode, 0 },
	{ "urlize", "value:t trim_url_limit:i? nofollow? target:s? rel:s? extra_schemes:l?",
	    library_urlize, 0 },
	{ "xmlattr", "d:d autospace?", filter_xmlattr, 0 },
	{ 0 },
};
