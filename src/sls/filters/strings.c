/* The filters that read a text, or rewrite it. */

#include <math.h>
#include <string.h>
#include <time.h>

#include "base/arena.h"
#include "base/ascii.h"
#include "base/buf.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/format.h"
#include "jinja/library/number.h"
#include "jinja/library/text.h"
#include "jinja/library/unicode.h"
#include "jinja/operators.h"
#include "jinja/runtime.h"
#include "sls/filters/filters.h"
#include "sls/host/source.h"

#define TIMESTAMP_MAX 253402300799.0 /* the end of the year 9999 */
#define TIMESTAMP_MIN (-62135596800.0)

static struct value *
filter_skip(struct builtin_call *c)
{
	return value_text(c->arena, "");
}

static struct value *
filter_quote(struct builtin_call *c)
{
	if (!value_truthy(c->arg[0]))
		return value_text(c->arena, "''");
	if (filters_check_string(c, c->arg[0]) < 0)
		return NULL;
	if (str_has_nul(c->arg[0]->str))
		return err_null(c->err, "quote: a shell's word cannot hold a NUL byte");
	return value_text(c->arena, shell_quote(c->arena, c->arg[0]->str));
}

static struct value *
filter_to_bool(struct builtin_call *c)
{
	const struct value *v = c->arg[0];

	if (v->kind == VALUE_STR)
		return value_bool(str_among(str_ascii_lower(c->arena, v->str), "yes 1 true"));
	if (value_is_number(v))
		return value_bool(v->kind != VALUE_FLOAT && value_as_float(v) > 0);
	return value_bool(v->kind != VALUE_TUPLE && v->len > 0);
}

struct value *
filters_to_number(struct arena *ar, struct value *text)
{
	struct err ignored;
	struct value *whole = number_parse_int(ar, text->str, 10, &ignored);
	double real;

	if (whole != NULL)
		return whole;
	return text->str.len <= VALUE_DIGITS_MAX && number_to_float(ar, text, &real) ?
	    value_float(ar, real) :
	    text;
}

static struct value *
filter_to_num(struct builtin_call *c)
{
	if (value_is_number(c->arg[0]))
		return number_truncate(c->arena, c->arg[0], c->err);
	return filters_check_string(c, c->arg[0]) < 0 ? NULL :
							filters_to_number(c->arena, c->arg[0]);
}

static struct value *
filter_is_hex(struct builtin_call *c)
{
	return value_bool(value_is_string(c->arg[0]) &&
	    number_parse_int(c->arena, c->arg[0]->str, 16, c->err) != NULL);
}

static struct value *
filter_to_bytes(struct builtin_call *c)
{
	struct value *arguments = list_new(c->arena);

	if (c->arg[0]->kind != VALUE_STR)
		return filters_check_string(c, c->arg[0]) < 0 ? NULL : c->arg[0];
	for (size_t i = 1; i <= 2; i++)
		list_add(arguments, c->arg[i] != NULL ? c->arg[i] : value_none());
	return jinja_call(
	    c->jinja, builtin_method(c->jinja, c->arg[0], "encode"), arguments, dict_new(c->arena));
}

static struct value *
filter_contains_whitespace(struct builtin_call *c)
{
	for (size_t at = 0; at < c->arg[0]->str.len;)
		if (utf8_is_space(utf8_next(c->arg[0]->str, &at)))
			return value_bool(true);
	return value_bool(false);
}

/* Salt gives 0 for what it cannot read. */
static struct value *
filter_human_to_bytes(struct builtin_call *c)
{
	static const char prefixes[] = "bkmgtpezy";
	struct str size = str_of(str_ascii_lower(c->arena, str_trim(c->arg[0]->str)));
	size_t digits = strspn(size.ptr, ASCII_DIGITS ".");
	struct value *bytes =
	    filters_to_number(c->arena, value_str(c->arena, str_slice(size, 0, digits)));
	struct str unit = str_trim(str_from(size, digits));

	if (unit.len == 0)
		unit = str_of(str_ascii_lower(c->arena, builtin_str(c->arg[1], "b")));
	char prefix = format_take_one_of(&unit, prefixes);
	bool known = prefix != '\0' &&
	    (unit.len == 0 || (prefix != 'b' && (str_is(unit, "b") || str_is(unit, "ib"))));
	if (!known || !value_is_number(bytes))
		return value_int(c->arena, 0);

	struct value *base =
	    value_int(c->arena, str_is(unit, "b") && value_truthy(c->arg[2]) ? 1000 : 1024);
	struct value *factor = jinja_arithmetic(
	    c->jinja, OP_POWER, base, value_int(c->arena, strchr(prefixes, prefix) - prefixes));
	bytes = factor == NULL ? NULL : jinja_arithmetic(c->jinja, OP_MULTIPLY, bytes, factor);
	return bytes == NULL ? NULL : number_truncate(c->arena, bytes, c->err);
}

static struct value *
filter_to_snake_case(struct builtin_call *c)
{
	struct str s = c->arg[0]->str;
	struct buf out = buf_new(c->arena);
	bool after_lower = false;

	for (size_t at = 0; at < s.len;) {
		uint32_t character = utf8_next(s, &at);
		size_t next = at;
		bool before_lower = at < s.len && unicode_is(utf8_next(s, &next), UNICODE_LOWER);

		if (unicode_is(character, UNICODE_UPPER) && (after_lower || before_lower))
			buf_separate(&out, "_");
		unicode_add_in_case(&out, character, CASE_LOWER);
		after_lower = unicode_is(character, UNICODE_LOWER);
	}
	return value_from_buf(&out);
}

static struct value *
filter_to_camelcase(struct builtin_call *c)
{
	struct str rest = c->arg[0]->str;
	struct buf out = buf_new(c->arena);
	struct str word;

	for (bool capital = value_truthy(c->arg[1]); str_next_field(&rest, "_", &word);
	     capital = true)
		buf_add(&out,
		    capital && word.len > 0 ?
			text_restyle(c->arena, value_str(c->arena, word), STYLE_CAPITALIZED)->str :
			word);
	return value_from_buf(&out);
}

/* Unlike in os.path.join(), an absolute part does not replace what came before it. */
static struct value *
filter_path_join(struct builtin_call *c)
{
	struct buf path = buf_new(c->arena);

	for (size_t i = 0; i < c->arg[0]->len; i++) {
		const struct value *part = jinja_defined(c->jinja, c->arg[0]->items[i]);

		if (part == NULL || filters_check_string(c, part) < 0)
			return NULL;
		buf_separate(&path, "/");
		if (text_add(c->jinja, &path, str_of(path_normalize(c->arena, part->str.ptr))) < 0)
			return NULL;
	}
	return value_text(c->arena, path_normalize(c->arena, buf_text(&path)));
}

static int
read_moment(struct builtin_call *c, struct tm *local, long *microseconds)
{
	struct timespec now = { .tv_sec = (time_t)template_call(c->jinja).host->review.time };
	double seconds;

	if (now.tv_sec == 0)
		clock_gettime(CLOCK_REALTIME, &now);
	*microseconds = now.tv_nsec / 1000;
	if (value_given(c->arg[0])) {
		if (!number_to_float(c->arena, c->arg[0], &seconds) ||
		    !(seconds >= TIMESTAMP_MIN && seconds <= TIMESTAMP_MAX))
			return err_set(c->err, "%s is not a time in seconds since 1970",
			    value_repr(c->arena, c->arg[0]));
		now.tv_sec = (time_t)floor(seconds);
		*microseconds = MIN_OF(lrint((seconds - floor(seconds)) * 1e6), 999999);
	}
	return localtime_r(&now.tv_sec, local) != NULL ?
	    0 :
	    err_sys(c->err, "cannot work out the local time");
}

static struct value *
filter_strftime(struct builtin_call *c)
{
	struct str rest = builtin_str(c->arg[1], "%Y-%m-%d");
	struct buf format = buf_new(c->arena);
	struct str plain;
	struct tm local;
	long microseconds;

	if (read_moment(c, &local, &microseconds) < 0)
		return NULL;
	/*
	 * strftime() returns 0 both for an empty result and for one that does not fit, so a leading
	 * space tells them apart. %z and %Z are dropped, because Python's datetime has no time zone
	 * here.
	 */
	buf_add_char(&format, ' ');
	while (str_cut(rest, "%", &plain, &rest)) {
		buf_add(&format, plain);
		if (str_skip(&rest, "f"))
			buf_printf(&format, "%06ld", microseconds);
		else if (format_take_one_of(&rest, "zZ") == '\0')
			buf_add_text(&format, str_skip(&rest, "%") ? "%%" : "%");
	}
	buf_add(&format, plain);

	size_t size = KIB + 32 * format.len;
	if (jinja_check_text(c->jinja, (double)size) < 0)
		return NULL;
	char *text = arena_alloc(c->arena, size);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	size = strftime(text, size, buf_text(&format), &local);
#pragma GCC diagnostic pop
	return size > 0 ? value_text(c->arena, text + 1) :
			  err_null(c->err, "the time's format is too wide");
}

const struct jinja_builtin salt_string_filters[] = {
	{ "contains_whitespace", "text:s", filter_contains_whitespace, 0 },
	{ "date_format", "date format:s?", filter_strftime, 0 },
	{ "human_to_bytes", "size:t default_unit:s? handle_metric?", filter_human_to_bytes, 0 },
	{ "is_hex", "value:u", filter_is_hex, 0 },
	{ "path_join", "*parts use_posixpath?", filter_path_join, 0 },
	{ "quote", "txt", filter_quote, 0 },
	{ "skip", "data:u", filter_skip, 0 },
	{ "str_to_num", "text", filter_to_num, 0 },
	{ "strftime", "date format:s?", filter_strftime, 0 },
	{ "to_bool", "val:u", filter_to_bool, 0 },
	{ "to_bytes", "s encoding:s? errors:s?", filter_to_bytes, 0 },
	{ "to_camelcase", "snake_input:s uppercamel?", filter_to_camelcase, 0 },
	{ "to_num", "text", filter_to_num, 0 },
	{ "to_snake_case", "camel_input:s", filter_to_snake_case, 0 },
	{ 0 },
};
