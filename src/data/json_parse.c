/*
 * Reads JSON as Python's json.loads() does. That is RFC 8259, and also integers beyond 64 bits,
 * NaN, Infinity and lone surrogates, which Python writes for bytes that are not UTF-8.
 */

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/ascii.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/container.h"
#include "data/json.h"
#include "data/value.h"
#include "data/yaml.h"

#define CODE_DIGITS 4

struct reader {
	struct arena *arena;
	struct err *err;
	struct str rest; /* after an error, it starts at the byte that is at fault */
	size_t depth;
};

static struct value *read_value(struct reader *);

/* Takes the bytes of `set` off the start, and returns how many there were. */
static size_t
skip_any_of(struct reader *r, const char *set)
{
	size_t count = 0;

	while (count < r->rest.len && r->rest.ptr[count] != '\0' &&
	    strchr(set, r->rest.ptr[count]) != NULL)
		count++;
	r->rest = str_from(r->rest, count);
	return count;
}

static void
skip_space(struct reader *r)
{
	if (r->rest.len > 0 && *r->rest.ptr <= ' ')
		skip_any_of(r, " \t\r\n");
}

static bool
accept_token(struct reader *r, const char *token)
{
	skip_space(r);
	return str_skip(&r->rest, token);
}

static void *
expected(struct reader *r, const char *what)
{
	if (r->rest.len == 0)
		return err_null(r->err, "the text ends where %s is expected", what);
	return err_null(r->err, "%s is expected", what);
}

/* Takes a \uXXXX off the start of `*s`, if there is one. */
static bool
take_code(struct str *s, uint32_t *code)
{
	struct str digits = *s;
	int64_t number;

	if (!str_skip(&digits, "\\u") || digits.len < CODE_DIGITS ||
	    !str_only(str_slice(digits, 0, CODE_DIGITS), ASCII_HEX) ||
	    !str_to_int(str_slice(digits, 0, CODE_DIGITS), 16, &number))
		return false;
	*s = str_from(digits, CODE_DIGITS);
	*code = (uint32_t)number;
	return true;
}

static int
read_escape(struct reader *r, struct buf *text)
{
	static const char letters[] = "\"\\/bfnrt";
	const char *letter =
	    r->rest.len > 1 ? memchr(letters, r->rest.ptr[1], sizeof(letters) - 1) : NULL;
	uint32_t code;
	uint32_t low;

	if (letter != NULL) {
		buf_add_char(text, "\"\\/\b\f\n\r\t"[letter - letters]);
		r->rest = str_from(r->rest, 2);
		return 0;
	}
	if (!take_code(&r->rest, &code))
		return err_set(r->err, "this is not a valid escape");
	struct str after_pair = r->rest;

	if ((code & 0xfc00) == 0xd800 && take_code(&after_pair, &low) && (low & 0xfc00) == 0xdc00) {
		code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
		r->rest = after_pair;
	} else if ((code & 0xf800) == 0xd800 && !utf8_is_stray(code)) {
		code = UTF8_REPLACEMENT;
	}
	utf8_add(text, code);
	return 0;
}

/* The number of bytes at the start of `s` that stand for themselves inside a string. */
static size_t
plain_size(struct str s)
{
	size_t size = 0;

	for (size_t next = 0; next < s.len; size = next) {
		uint32_t c = (unsigned char)s.ptr[next] < 0x80 ? (uint32_t)s.ptr[next++] :
								 utf8_next(s, &next);

		if (c < ' ' || c == '"' || c == '\\' || utf8_is_stray(c))
			break;
	}
	return size;
}

/* The opening quote has been read. */
static struct value *
read_string(struct reader *r)
{
	struct buf text = buf_new(r->arena);

	for (;;) {
		struct str plain = str_slice(r->rest, 0, plain_size(r->rest));

		r->rest = str_from(r->rest, plain.len);
		/* Most strings have no escape, and need no buffer with spare room. */
		if (text.len == 0 && str_skip(&r->rest, "\""))
			return value_str(r->arena, plain);
		buf_add(&text, plain);
		if (str_skip(&r->rest, "\""))
			return value_from_buf(&text);
		if (r->rest.len == 0)
			return expected(r, "a closing quote");
		if ((unsigned char)*r->rest.ptr < ' ')
			return err_null(r->err, "a string holds a line end or control character");
		if (*r->rest.ptr != '\\')
			return err_null(r->err, "the text is not UTF-8");
		if (read_escape(r, &text) < 0)
			return NULL;
	}
}

static struct value *
read_number(struct reader *r)
{
	struct str start = r->rest;
	bool has_sign = str_skip(&r->rest, "-");

	if (str_skip(&r->rest, "Infinity"))
		return value_float(r->arena, has_sign ? -INFINITY : INFINITY);
	if (!str_skip(&r->rest, "0") && skip_any_of(r, ASCII_DIGITS) == 0)
		return expected(r, has_sign ? "a digit" : "a value");
	bool has_fraction = str_skip(&r->rest, ".");

	if (has_fraction && skip_any_of(r, ASCII_DIGITS) == 0)
		return expected(r, "a digit");
	bool has_exponent = str_skip(&r->rest, "e") || str_skip(&r->rest, "E");

	if (has_exponent && !str_skip(&r->rest, "+"))
		str_skip(&r->rest, "-");
	if (has_exponent && skip_any_of(r, ASCII_DIGITS) == 0)
		return expected(r, "a digit");
	struct str word = str_slice(start, 0, start.len - r->rest.len);

	if (has_fraction || has_exponent)
		return value_float(r->arena, strtod(str_dup(r->arena, word), NULL));
	struct value *integer = value_decimal(r->arena, word);

	if (integer != NULL)
		return integer;
	r->rest = start;
	return err_null(r->err, "an integer has more than %d digits", VALUE_DIGITS_MAX);
}

static struct value *
read_key(struct reader *r)
{
	struct value *key =
	    accept_token(r, "\"") ? read_string(r) : expected(r, "a key in double quotes");

	return key == NULL || accept_token(r, ":") ? key : expected(r, "':'");
}

/* The opening bracket has been read. Of two equal keys, the later one's value counts. */
static struct value *
read_container(struct reader *r, enum value_kind kind)
{
	bool is_dict = kind == VALUE_DICT;
	struct value *container = container_new(r->arena, kind);

	if (++r->depth > YAML_DEPTH_MAX)
		return err_null(r->err, "it is nested more than %d deep", YAML_DEPTH_MAX);
	while (!accept_token(r, is_dict ? "}" : "]")) {
		struct value *key = NULL;

		if (container->len > 0 && !accept_token(r, ","))
			return expected(r, is_dict ? "',' or '}'" : "',' or ']'");
		if (is_dict && (key = read_key(r)) == NULL)
			return NULL;
		struct value *item = read_value(r);

		if (item == NULL)
			return NULL;
		if (is_dict)
			dict_put(container, key, item);
		else
			list_add(container, item);
	}
	r->depth--;
	return container;
}

static struct value *
read_value(struct reader *r)
{
	skip_space(r);
	if (str_skip(&r->rest, "\""))
		return read_string(r);
	if (str_skip(&r->rest, "{"))
		return read_container(r, VALUE_DICT);
	if (str_skip(&r->rest, "["))
		return read_container(r, VALUE_LIST);
	if (str_skip(&r->rest, "true"))
		return value_bool(true);
	if (str_skip(&r->rest, "false"))
		return value_bool(false);
	if (str_skip(&r->rest, "null"))
		return value_none();
	return str_skip(&r->rest, "NaN") ? value_float(r->arena, NAN) : read_number(r);
}

static void
add_position(struct err *e, struct str text, size_t offset, const char *file)
{
	struct str line_start = str_slice(text, 0, offset);
	struct str earlier_line;
	size_t line = 1;

	for (struct str after; str_cut(line_start, "\n", &earlier_line, &after); line_start = after)
		line++;
	err_append(e, ", at column %zu", utf8_length(line_start) + 1);
	if (file != NULL)
		err_prepend(e, "%s:%zu: bad JSON", file, line);
	else
		err_prepend(e, "line %zu of the JSON", line);
	err_show_source(e, text, offset);
}

struct value *
json_parse(struct arena *ar, struct str text, const char *file, struct err *e)
{
	text = str_from(utf8_without_bom(text), 0);
	struct reader r = { .arena = ar, .err = e, .rest = text };
	struct value *v = read_value(&r);

	if (v != NULL)
		skip_space(&r);
	if (v != NULL && r.rest.len > 0)
		v = expected(&r, "the end of the text");
	if (v == NULL)
		add_position(e, text, text.len - r.rest.len, file);
	return v;
}
