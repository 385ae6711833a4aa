/* The methods that search, split and join a str or bytes. */

#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/library.h"
#include "jinja/library/text.h"
#include "jinja/runtime.h"

enum {
	FROM_RIGHT = 1 << 0,
	MUST_FIND = 1 << 1,
};

/* Fails unless the operand has the type of the method's owner. NULL is accepted. */
static int
check_operand(struct builtin_call *c, struct value *operand)
{
	if (operand == NULL || operand->kind == c->arg[0]->kind)
		return 0;
	if (jinja_defined(c->jinja, operand) == NULL)
		return -1;
	return err_set(
	    c->err, "%s is needed, not %s", value_type_name(c->arg[0]), value_type_name(operand));
}

static struct value *
optional(struct value *v)
{
	return value_given(v) ? v : NULL;
}

static struct value *
part(struct builtin_call *c, size_t start, size_t end)
{
	return text_like(c->arena, c->arg[0], str_slice(c->arg[0]->str, start, end));
}

/* A text that is inserted into markup is HTML-escaped first. */
static struct str
inserted(struct builtin_call *c, struct value *v)
{
	return (c->arg[0]->flavor == FLAVOR_MARKUP ? jinja_escape(c->jinja, v) : v)->str;
}

/* The bytes that the arguments `start` and `end` select. False if `start` lies after `end`. */
static bool
select_window(struct builtin_call *c, struct str *window)
{
	const struct value *self = c->arg[0];

	*window = self->str;
	if (c->arg[2] == NULL && c->arg[3] == NULL)
		return true;
	int64_t length = (int64_t)text_length(self);
	int64_t start = builtin_int(c->arg[2], 0);
	int64_t end = builtin_int(c->arg[3], length);

	start = start < 0 ? MAX_OF(start + length, 0) : start;
	end = end < 0 ? MAX_OF(end + length, 0) : MIN_OF(end, length);
	*window =
	    str_slice(self->str, text_offset(self, (size_t)start), text_offset(self, (size_t)end));
	return start <= end;
}

static struct value *
method_find(struct builtin_call *c)
{
	struct value before = *c->arg[0];
	struct str window;
	size_t at = STR_NOT_FOUND;

	if (check_operand(c, c->arg[1]) < 0)
		return NULL;
	if (select_window(c, &window))
		at = (c->variant & FROM_RIGHT ? str_find_last : str_find)(window, c->arg[1]->str);
	if (at == STR_NOT_FOUND && c->variant & MUST_FIND)
		return err_null(c->err, "%s is not in the text", value_repr(c->arena, c->arg[1]));
	if (at == STR_NOT_FOUND)
		return value_int(c->arena, -1);
	before.str.len = (size_t)(window.ptr - before.str.ptr) + at;
	return value_int(c->arena, (int64_t)text_length(&before));
}

static struct value *
method_count(struct builtin_call *c)
{
	struct value window = *c->arg[0];

	if (check_operand(c, c->arg[1]) < 0)
		return NULL;
	return value_int(c->arena,
	    select_window(c, &window.str) ? (int64_t)text_count(&window, c->arg[1]->str) : 0);
}

static bool
has_affix(struct str s, struct str affix, bool at_end)
{
	return s.len >= affix.len &&
	    str_equal(at_end ? str_from(s, s.len - affix.len) : str_slice(s, 0, affix.len), affix);
}

static struct value *
method_has_affix(struct builtin_call *c)
{
	bool several = c->arg[1]->kind == VALUE_TUPLE;
	struct value *const *affixes = several ? c->arg[1]->items : &c->arg[1];
	struct str window;
	bool valid = select_window(c, &window);

	for (size_t i = 0; i < (several ? c->arg[1]->len : 1); i++) {
		if (check_operand(c, affixes[i]) < 0)
			return NULL;
		if (valid && has_affix(window, affixes[i]->str, c->variant))
			return value_bool(true);
	}
	return value_bool(false);
}

static struct value *
method_remove_affix(struct builtin_call *c)
{
	struct str s = c->arg[0]->str;

	if (check_operand(c, c->arg[1]) < 0)
		return NULL;
	struct str affix = c->arg[1]->str;
	if (!has_affix(s, affix, c->variant))
		return c->arg[0];
	return c->variant ? part(c, 0, s.len - affix.len) : part(c, affix.len, s.len);
}

static struct value *
method_strip(struct builtin_call *c)
{
	if (check_operand(c, optional(c->arg[1])) < 0)
		return NULL;
	return text_strip(c->arena, c->arg[0], optional(c->arg[1]), (enum text_side)c->variant);
}

static int
check_separator(struct builtin_call *c)
{
	if (check_operand(c, c->arg[1]) < 0)
		return -1;
	return c->arg[1]->str.len > 0 ? 0 : err_set(c->err, "the separator cannot be empty");
}

/* Takes a run of white space (or, without `spaces`, of other characters) off one end of `rest`. */
static struct str
take_run(struct value *rest, bool spaces, bool from_right)
{
	struct str whole = rest->str;
	size_t limit = from_right ? 0 : whole.len;
	size_t edge = whole.len - limit;

	for (size_t at = edge; at != limit; edge = at)
		if (text_is_space(rest, (from_right ? text_previous : text_next)(rest, &at)) !=
		    spaces)
			break;
	rest->str = from_right ? str_slice(whole, 0, edge) : str_from(whole, edge);
	return from_right ? str_from(whole, edge) : str_slice(whole, 0, edge);
}

/* Removes a field and its separator from one end of `rest`. False if there is no separator. */
static bool
take_field(struct str *rest, struct str separator, bool from_right, struct str *field)
{
	size_t at = (from_right ? str_find_last : str_find)(*rest, separator);

	if (at == STR_NOT_FOUND)
		return false;
	struct str before = str_slice(*rest, 0, at);
	struct str after = str_from(*rest, at + separator.len);
	*field = from_right ? after : before;
	*rest = from_right ? before : after;
	return true;
}

static struct value *
method_split(struct builtin_call *c)
{
	const struct value *separator = optional(c->arg[1]);
	struct value *fields = list_new(c->arena);
	struct value rest = *c->arg[0];
	struct str field;

	if (separator != NULL && check_separator(c) < 0)
		return NULL;
	for (;;) {
		if (separator == NULL)
			take_run(&rest, true, c->variant);
		if ((int64_t)fields->len == builtin_int(c->arg[2], -1) || rest.str.len == 0)
			break;
		if (separator == NULL)
			field = take_run(&rest, false, c->variant);
		else if (!take_field(&rest.str, separator->str, c->variant, &field))
			break;
		list_add(fields, text_like(c->arena, &rest, field));
		if (jinja_check_items(c->jinja, (double)fields->len) < 0)
			return NULL;
	}
	if (separator != NULL || rest.str.len > 0)
		list_add(fields, text_like(c->arena, &rest, rest.str));
	if (c->variant)
		library_reverse(fields);
	return fields;
}

static struct value *
method_partition(struct builtin_call *c)
{
	struct value *parts = container_new(c->arena, VALUE_TUPLE);
	struct str s = c->arg[0]->str;

	if (check_separator(c) < 0)
		return NULL;
	size_t start = (c->variant ? str_find_last : str_find)(s, c->arg[1]->str);
	size_t width = start != STR_NOT_FOUND ? c->arg[1]->str.len : 0;
	if (start == STR_NOT_FOUND)
		start = c->variant ? 0 : s.len;
	list_add(parts, part(c, 0, start));
	list_add(parts, part(c, start, start + width));
	list_add(parts, part(c, start + width, s.len));
	return parts;
}

static struct value *
method_splitlines(struct builtin_call *c)
{
	return text_lines(c->jinja, c->arg[0], value_truthy(c->arg[1]));
}

static struct value *
method_join(struct builtin_call *c)
{
	struct buf out = buf_new(c->arena);

	for (size_t i = 0; i < c->arg[1]->len; i++) {
		struct value *item = c->arg[1]->items[i];

		if (c->arg[0]->flavor == FLAVOR_MARKUP &&
		    (item = jinja_escape(c->jinja, item)) == NULL)
			return NULL;
		if (check_operand(c, item) < 0)
			return err_null_wrap(c->err, "join: item %zu", i);
		buf_add(&out, i > 0 ? c->arg[0]->str : STR(""));
		if (text_add(c->jinja, &out, item->str) < 0)
			return NULL;
	}
	return text_like(c->arena, c->arg[0], buf_str(&out));
}

static struct value *
method_replace(struct builtin_call *c)
{
	if (check_operand(c, c->arg[1]) < 0 || check_operand(c, c->arg[2]) < 0)
		return err_null_wrap(c->err, "replace");
	return text_replace(c->jinja, c->arg[0], c->arg[1]->str, inserted(c, c->arg[2]),
	    builtin_int(c->arg[3], -1));
}

static struct value *
method_pad(struct builtin_call *c)
{
	if (check_operand(c, c->arg[2]) < 0)
		return NULL;
	if (c->arg[2] != NULL && text_length(c->arg[2]) != 1)
		return err_null(c->err, "the filling must be one character");
	return text_pad(c->jinja, c->arg[0], c->arg[1]->integer, builtin_str(c->arg[2], " "),
	    (enum text_side)c->variant);
}

static struct value *
method_zfill(struct builtin_call *c)
{
	struct str s = c->arg[0]->str;
	size_t sign = str_starts(s, "-") || str_starts(s, "+");
	int64_t width = MAX_OF(c->arg[1]->integer, 0) - (int64_t)sign;
	const struct value *digits =
	    text_pad(c->jinja, part(c, sign, s.len), width, STR("0"), SIDE_LEFT);
	struct buf out = buf_new(c->arena);

	if (digits == NULL)
		return NULL;
	buf_add(&out, str_slice(s, 0, sign));
	buf_add(&out, digits->str);
	return text_like(c->arena, c->arg[0], buf_str(&out));
}

static struct value *
method_expandtabs(struct builtin_call *c)
{
	const struct value *self = c->arg[0];
	size_t size = (size_t)MAX_OF(builtin_int(c->arg[1], 8), 0);
	struct buf out = buf_new(c->arena);

	for (size_t at = 0, column = 0; at < self->str.len;) {
		uint32_t character = text_next(self, &at);
		size_t gap = size > 0 ? size - column % size : 0;

		if (character != '\t') {
			utf8_add(&out, character);
			column = character == '\n' || character == '\r' ? 0 : column + 1;
			continue;
		}
		if (jinja_check_text(c->jinja, (double)out.len + (double)gap) < 0)
			return NULL;
		buf_repeat(&out, STR(" "), gap);
		column += gap;
	}
	return text_like(c->arena, self, buf_str(&out));
}

const struct jinja_builtin library_string_methods[] = {
	{ "center", "self width:i fillchar?", method_pad, SIDE_BOTH },
	{ "count", "self sub start:i? end:i?", method_count, 0 },
	{ "endswith", "self suffix start:i? end:i?", method_has_affix, FROM_RIGHT },
	{ "expandtabs", "self tabsize:i?", method_expandtabs, 0 },
	{ "find", "self sub start:i? end:i?", method_find, 0 },
	{ "index", "self sub start:i? end:i?", method_find, MUST_FIND },
	{ "join", "self iterable:l", method_join, 0 },
	{ "ljust", "self width:i fillchar?", method_pad, SIDE_RIGHT },
	{ "lstrip", "self chars?", method_strip, SIDE_LEFT },
	{ "partition", "self sep", method_partition, 0 },
	{ "removeprefix", "self prefix", method_remove_affix, 0 },
	{ "removesuffix", "self suffix", method_remove_affix, FROM_RIGHT },
	{ "replace", "self old new count:i?", method_replace, 0 },
	{ "rfind", "self sub start:i? end:i?", method_find, FROM_RIGHT },
	{ "rindex", "self sub start:i? end:i?", method_find, FROM_RIGHT | MUST_FIND },
	{ "rjust", "self width:i fillchar?", method_pad, SIDE_LEFT },
	{ "rpartition", "self sep", method_partition, FROM_RIGHT },
	{ "rsplit", "self sep? maxsplit:i?", method_split, FROM_RIGHT },
	{ "rstrip", "self chars?", method_strip, SIDE_RIGHT },
	{ "split", "self sep? maxsplit:i?", method_split, 0 },
	{ "splitlines", "self keepends?", method_splitlines, 0 },
	{ "startswith", "self prefix start:i? end:i?", method_has_affix, 0 },
	{ "strip", "self chars?", method_strip, SIDE_BOTH },
	{ "zfill", "self width:i", method_zfill, 0 },
	{ 0 },
};
