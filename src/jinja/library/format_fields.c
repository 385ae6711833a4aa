/* str.format(), whose fields reach attributes and items as a template does. */

#include <ctype.h>
#include <string.h>

#include "base/ascii.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "jinja/library/format.h"
#include "jinja/library/text.h"
#include "jinja/runtime.h"

struct fields {
	struct jinja *jinja;
	const struct value *positional;
	struct value *keywords;
	bool markup;
	size_t next_automatic;
	bool numbered;
	bool nested;
};

static int expand(struct fields *, struct str format, struct buf *out);

static struct str
take_until(struct str *s, const char *stops)
{
	size_t end = 0;

	while (end < s->len && !str_only(str_slice(*s, end, end + 1), stops))
		end++;
	struct str taken = str_slice(*s, 0, end);
	*s = str_from(*s, end);
	return taken;
}

static struct value *
key_of(struct arena *ar, struct str name)
{
	int64_t index;

	return str_only(name, ASCII_DIGITS) && str_to_int(name, 10, &index) ? value_int(ar, index) :
									      value_str(ar, name);
}

static struct value *
find_argument(struct fields *f, struct str name)
{
	struct jinja *j = f->jinja;
	struct value *key = name.len > 0 ? key_of(j->arena, name) :
					   value_int(j->arena, (int64_t)f->next_automatic++);
	struct value *found = dict_find(f->keywords, key);

	f->numbered |= name.len > 0 && key->kind == VALUE_INT;
	if (f->numbered && f->next_automatic > 0)
		return err_null(j->err, "a format cannot have both {} and numbered fields");
	if (key->kind == VALUE_INT)
		found = (uint64_t)key->integer < f->positional->len ?
		    f->positional->items[key->integer] :
		    NULL;
	return found != NULL ?
	    found :
	    err_null(j->err, "the format has no argument %s", value_repr(j->arena, key));
}

/* Takes a name such as 0.ports[1] off the field. */
static struct value *
take_value(struct fields *f, struct str *field)
{
	struct jinja *j = f->jinja;
	struct value *v = find_argument(f, take_until(field, ".[!:"));
	struct str key;

	while (v != NULL) {
		if (str_skip(field, "."))
			v = jinja_attribute(j, v, value_str(j->arena, take_until(field, ".[!:")));
		else if (!str_skip(field, "["))
			break;
		else if (str_cut(*field, "]", &key, field))
			v = jinja_item(j, v, key_of(j->arena, key));
		else
			return err_null(j->err, "a [ in the format is not closed");
	}
	return jinja_defined(j, v);
}

static int
check_spec(struct jinja *j, const struct format_spec *spec, const struct value *v)
{
	const char type[] = { spec->type, '\0' };
	bool as_integer = v->kind != VALUE_FLOAT && strstr("bcdnoxX", type) != NULL;
	bool signed_form = spec->sign != '\0' || spec->alternate;

	if (v->kind == VALUE_STR)
		return signed_form || spec->grouping != '\0' || spec->align == '=' ?
		    err_set(j->err, "text cannot be formatted like a number") :
		    0;
	if (as_integer && spec->has_precision)
		return err_set(j->err, "an integer's format cannot have a precision");
	if ((spec->grouping != '\0' &&
		strstr(spec->grouping == ',' ? "deEfFgG%" : "bdoxXeEfFgG%", type) == NULL) ||
	    (spec->type == 'c' && signed_form))
		return err_set(j->err, "the format '%s' does not take these options", type);
	return 0;
}

static int
parse_spec(struct jinja *j, struct str text, const struct value *v, struct format_spec *spec)
{
	struct str s = text;
	size_t after_fill = 0;
	uint32_t fill = utf8_next(s, &after_fill);

	if (str_only(str_slice(s, after_fill, after_fill + 1), "<>=^")) {
		spec->fill = fill;
		s = str_from(s, after_fill);
	}
	spec->align = format_take_one_of(&s, "<>=^");
	spec->sign = format_take_one_of(&s, "+- ");
	spec->alternate = str_skip(&s, "#");
	if (spec->fill == 0 && str_skip(&s, "0")) {
		spec->fill = '0';
		if (spec->align == '\0' && v->kind != VALUE_STR)
			spec->align = '=';
	}
	if (format_take_size(j, &s, &spec->width) < 0)
		return -1;
	spec->grouping = format_take_one_of(&s, ",_");
	spec->has_precision = s.len > 1 && isdigit((unsigned char)s.ptr[1]) && str_skip(&s, ".");
	if (spec->has_precision && format_take_size(j, &s, &spec->precision) < 0)
		return -1;
	spec->type = format_take_one_of(&s, "bcdeEfFgGnosxX%");
	if (s.len > 0)
		return err_set(j->err, "'%.*s' is not a valid format", STR_ARG(text));
	return check_spec(j, spec, v);
}

static int
add_formatted(struct jinja *j, struct buf *out, struct value *v, struct str spec_text)
{
	struct format_spec spec = { 0 };

	if (spec_text.len == 0)
		return text_add(j, out, value_show(j->arena, v));
	if (v->kind != VALUE_STR && !value_is_number(v))
		return err_set(
		    j->err, "%s takes no format; !s makes text of it", value_type_name(v));
	return parse_spec(j, spec_text, v, &spec) < 0 ? -1 : format_add(j, out, v, spec);
}

static int
add_field(struct fields *f, struct str field, struct buf *out)
{
	struct jinja *j = f->jinja;
	struct str rest = field;
	struct value *v = take_value(f, &rest);
	struct buf spec = buf_new(j->arena);
	struct buf text = buf_new(j->arena);

	if (v == NULL)
		return -1;
	if (rest.len > 1 && str_only(str_slice(rest, 1, 2), "ars") && str_skip(&rest, "!"))
		v = format_convert(j, v, format_take_one_of(&rest, "ars"));
	if ((rest.len > 0 && !str_skip(&rest, ":")) ||
	    (f->nested && str_find(rest, STR("{")) != STR_NOT_FOUND))
		return err_set(j->err, "{%.*s} is not a valid field", STR_ARG(field));

	bool nested = f->nested;
	f->nested = true;
	if (v == NULL || expand(f, rest, &spec) < 0 ||
	    add_formatted(j, &text, v, buf_str(&spec)) < 0)
		return -1;
	f->nested = nested;
	if (f->markup && !nested && v->flavor != FLAVOR_MARKUP)
		return text_add(j, out, jinja_escape(j, value_from_buf(&text))->str);
	return text_add(j, out, buf_str(&text));
}

/* Finds the closing brace of the field that `s` starts with. */
static size_t
field_end(struct str s)
{
	size_t depth = 0;

	for (size_t i = 0; i < s.len; i++) {
		depth += s.ptr[i] == '{';
		if (s.ptr[i] == '}' && --depth == 0)
			return i;
	}
	return STR_NOT_FOUND;
}

static int
expand(struct fields *f, struct str format, struct buf *out)
{
	for (;;) {
		buf_add(out, take_until(&format, "{}"));
		if (format.len == 0)
			return 0;
		char brace = format.ptr[0];
		if (str_skip(&format, "{{") || str_skip(&format, "}}")) {
			buf_add_char(out, brace);
			continue;
		}
		size_t end = brace == '{' ? field_end(format) : STR_NOT_FOUND;
		if (end == STR_NOT_FOUND)
			return err_set(f->jinja->err,
			    "the format has a single %c; double it to keep it", brace);
		if (add_field(f, str_slice(format, 1, end), out) < 0)
			return -1;
		format = str_from(format, end + 1);
	}
}

struct value *
format_fields(struct jinja *j, const struct value *format, const struct value *positional,
    struct value *keywords)
{
	struct fields f = { .jinja = j,
		.positional = positional,
		.keywords = keywords,
		.markup = format->flavor == FLAVOR_MARKUP };
	struct buf out = buf_new(j->arena);

	return expand(&f, format->str, &out) < 0 ? NULL :
						   text_like(j->arena, format, buf_str(&out));
}
