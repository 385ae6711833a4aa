#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/buf.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/json_extras.h"
#include "data/value.h"

#define WORD_BYTES "0123456789+-.abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define SAFE_DIGITS 18
#define ESCAPE_SIZE 6
/* After the tag: the rest of the string is a number, or four digits of a character follow. */
#define NUMBER "n"
#define CHARACTER "u"

/* The code of the \uXXXX at its start, or 0. */
static uint32_t
escaped_code(struct str s)
{
	int64_t code;

	return s.len >= ESCAPE_SIZE && str_skip(&s, "\\u") &&
		str_only(str_slice(s, 0, 4), "0123456789abcdefABCDEF") &&
		str_to_int(str_slice(s, 0, 4), 16, &code) ?
	    (uint32_t)code :
	    0;
}

/* Returns how much of `rest` it has dealt with. */
static size_t
hide_escape(struct buf *out, struct str rest, const char *tag)
{
	uint32_t code = escaped_code(rest);
	size_t size = 2;

	if ((code & 0xfc00) == 0xd800 &&
	    (escaped_code(str_from(rest, ESCAPE_SIZE)) & 0xfc00) == 0xdc00) {
		size = (size_t)2 * ESCAPE_SIZE;
	} else if ((code & 0xf800) == 0xd800) {
		buf_printf(out, "%s" CHARACTER "%04" PRIx32, tag,
		    utf8_is_stray(code) ? code : UTF8_REPLACEMENT);
		return ESCAPE_SIZE;
	}
	buf_add(out, str_slice(rest, 0, size));
	return size;
}

static bool
is_long_integer(struct str word)
{
	str_skip(&word, "-");
	return word.len > SAFE_DIGITS && word.len <= VALUE_DIGITS_MAX && *word.ptr != '0' &&
	    str_only(word, "0123456789");
}

static size_t
hide_word(struct buf *out, struct str rest, const char *tag)
{
	size_t size = 1;

	while (size < rest.len && str_only(str_slice(rest, size - 1, size + 1), WORD_BYTES))
		size++;
	struct str word = str_slice(rest, 0, size);

	/* In quotes it would pass for a key. */
	if ((is_long_integer(word) || str_is(word, "NaN") || str_is(word, "Infinity") ||
		str_is(word, "-Infinity")) &&
	    !str_starts(str_trim(str_from(rest, size)), ":"))
		buf_printf(out, "\"%s" NUMBER "%.*s\"", tag, STR_ARG(word));
	else
		buf_add(out, word);
	return size;
}

struct str
json_extras_hide(struct arena *ar, struct str text, const char *tag)
{
	struct buf out = buf_new(ar);
	bool in_string = false;

	for (size_t size; text.len > 0; text = str_from(text, size)) {
		if (in_string && *text.ptr == '\\') {
			size = hide_escape(&out, text, tag);
		} else if (in_string || *text.ptr == '"') {
			in_string ^= *text.ptr == '"';
			buf_add_char(&out, *text.ptr);
			size = 1;
		} else {
			size = hide_word(&out, text, tag);
		}
	}
	return buf_str(&out);
}

static struct value *
reveal_number(struct arena *ar, struct str word)
{
	if (is_long_integer(word))
		return value_decimal(ar, word);
	if (str_is(word, "NaN"))
		return value_float(ar, NAN);
	return value_float(ar, str_starts(word, "-") ? -INFINITY : INFINITY);
}

struct value *
json_extras_reveal(struct arena *ar, struct str string, const char *tag)
{
	struct buf text = buf_new(ar);
	struct str before;
	int64_t code;

	while (str_cut(string, tag, &before, &string)) {
		if (str_skip(&string, NUMBER))
			return reveal_number(ar, string);
		buf_add(&text, before);
		if (str_skip(&string, CHARACTER) && str_to_int(str_slice(string, 0, 4), 16, &code))
			utf8_add(&text, (uint32_t)code);
		string = str_from(string, 4);
	}
	buf_add(&text, before);
	return value_from_buf(&text);
}
