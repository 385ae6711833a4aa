#include <ctype.h>

#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/container.h"
#include "data/value.h"
#include "jinja/library/text.h"
#include "jinja/library/unicode.h"
#include "jinja/runtime.h"

#define CAPITAL_SIGMA 0x3a3
#define FINAL_SIGMA 0x3c2

struct value *
text_like(struct arena *ar, const struct value *model, struct str s)
{
	struct value *v = value_str(ar, s);

	v->kind = model->kind;
	v->flavor = model->flavor;
	return v;
}

struct value *
text_markup(struct arena *ar, struct str s)
{
	struct value *v = value_str(ar, s);

	v->flavor = FLAVOR_MARKUP;
	return v;
}

static uint32_t
byte_as_character(char byte)
{
	uint32_t c = (unsigned char)byte;

	return c < 0x80 ? c : UTF8_STRAY_BYTE + c;
}

uint32_t
text_next(const struct value *v, size_t *at)
{
	return v->kind == VALUE_STR ? utf8_next(v->str, at) :
				      byte_as_character(v->str.ptr[(*at)++]);
}

uint32_t
text_previous(const struct value *v, size_t *at)
{
	return v->kind == VALUE_STR ? utf8_previous(v->str, at) :
				      byte_as_character(v->str.ptr[--*at]);
}

size_t
text_length(const struct value *v)
{
	return v->kind == VALUE_STR ? utf8_length(v->str) : v->str.len;
}

size_t
text_offset(const struct value *v, size_t index)
{
	return v->kind == VALUE_STR ? utf8_offset(v->str, index) : MIN_OF(index, v->str.len);
}

bool
text_is_space(const struct value *v, uint32_t c)
{
	return v->kind == VALUE_STR ? utf8_is_space(c) : c < 0x80 && isspace((int)c);
}

static enum unicode_case
case_for(enum text_style style, uint32_t c, bool first, bool after_cased)
{
	switch (style) {
	case STYLE_UPPER:
		return CASE_UPPER;
	case STYLE_FOLDED:
		return CASE_FOLDED;
	case STYLE_CAPITALIZED:
		return first ? CASE_TITLE : CASE_LOWER;
	case STYLE_TITLE:
		return after_cased ? CASE_LOWER : CASE_TITLE;
	case STYLE_SWAPPED:
		return unicode_is(c, UNICODE_UPPER) ? CASE_LOWER : CASE_UPPER;
	default:
		return CASE_LOWER;
	}
}

static bool
ends_word(const struct value *v, size_t at)
{
	return at == v->str.len || !unicode_is_cased(text_next(v, &at));
}

struct value *
text_restyle(struct arena *ar, const struct value *v, enum text_style style)
{
	struct buf out = buf_new(ar);
	bool after_cased = false;

	for (size_t at = 0; at < v->str.len;) {
		uint32_t c = text_next(v, &at);
		enum unicode_case wanted = case_for(style, c, out.len == 0, after_cased);

		if (c == CAPITAL_SIGMA && wanted == CASE_LOWER && after_cased && ends_word(v, at))
			utf8_add(&out, FINAL_SIGMA);
		else
			unicode_add_in_case(&out, c, wanted);
		after_cased = unicode_is_cased(c);
	}
	return text_like(ar, v, buf_str(&out));
}

static bool
is_stripped(const struct value *v, const struct value *characters, uint32_t c)
{
	if (characters == NULL)
		return text_is_space(v, c);
	for (size_t at = 0; at < characters->str.len;)
		if (text_next(characters, &at) == c)
			return true;
	return false;
}

struct value *
text_strip(
    struct arena *ar, const struct value *v, const struct value *characters, enum text_side side)
{
	size_t start = 0;
	size_t end = v->str.len;

	for (size_t at = start;
	     side & SIDE_LEFT && at < end && is_stripped(v, characters, text_next(v, &at));)
		start = at;
	for (size_t at = end;
	     side & SIDE_RIGHT && at > start && is_stripped(v, characters, text_previous(v, &at));)
		end = at;
	return text_like(ar, v, str_slice(v->str, start, end));
}

static bool
ends_line(const struct value *v, uint32_t c)
{
	if (v->kind == VALUE_BYTES)
		return c == '\n' || c == '\r';
	return (c >= '\n' && c <= '\r') || (c >= 0x1c && c <= 0x1e) || c == 0x85 || c == 0x2028 ||
	    c == 0x2029;
}

struct value *
text_lines(struct jinja *j, const struct value *v, bool keep_ends)
{
	struct value *lines = list_new(j->arena);

	for (size_t at = 0; at < v->str.len;) {
		size_t start = at;
		size_t end = at;

		while (at < v->str.len && !ends_line(v, text_next(v, &at)))
			end = at;
		at += str_starts(str_from(v->str, end), "\r\n");
		list_add(
		    lines, text_like(j->arena, v, str_slice(v->str, start, keep_ends ? at : end)));
		if (jinja_check_items(j, (double)lines->len) < 0)
			return NULL;
	}
	return lines;
}

int
text_add(struct jinja *j, struct buf *out, struct str s)
{
	if (jinja_check_text(j, (double)out->len + (double)s.len) < 0)
		return -1;
	buf_add(out, s);
	return 0;
}

size_t
text_count(const struct value *v, struct str piece)
{
	struct str rest = v->str;
	size_t count = 0;

	if (piece.len == 0)
		return text_length(v) + 1;
	for (size_t at; (at = str_find(rest, piece)) != STR_NOT_FOUND; count++)
		rest = str_from(rest, at + piece.len);
	return count;
}

struct value *
text_replace(
    struct jinja *j, const struct value *v, struct str old, struct str replacement, int64_t limit)
{
	size_t count = text_count(v, old);
	struct buf out = buf_new(j->arena);
	size_t at = 0;

	if (limit >= 0)
		count = MIN_OF(count, (size_t)limit);
	if (jinja_check_text(j,
		(double)v->str.len + (double)count * ((double)replacement.len - (double)old.len)) <
	    0)
		return NULL;
	for (size_t done = 0; done < count; done++) {
		size_t start = at;

		/* The empty text is found before each character, and at the end. */
		if (old.len == 0 && done > 0)
			text_next(v, &at);
		at += str_find(str_from(v->str, at), old);
		buf_add(&out, str_slice(v->str, start, at));
		buf_add(&out, replacement);
		at += old.len;
	}
	buf_add(&out, str_from(v->str, at));
	return text_like(j->arena, v, buf_str(&out));
}

struct value *
text_pad(
    struct jinja *j, const struct value *v, int64_t width, struct str fill, enum text_side side)
{
	struct buf out = buf_new(j->arena);
	size_t length = text_length(v);

	if (jinja_check_text(j, (double)width * (double)fill.len) < 0)
		return NULL;
	size_t missing = width > (int64_t)length ? (size_t)width - length : 0;
	size_t left = side == SIDE_LEFT ? missing : 0;
	if (side == SIDE_BOTH)
		left = missing / 2 + (missing & (size_t)width & 1);
	buf_repeat(&out, fill, left);
	buf_add(&out, v->str);
	buf_repeat(&out, fill, missing - left);
	return text_like(j->arena, v, buf_str(&out));
}
