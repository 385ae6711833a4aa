/* The operator % on a str. */

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "jinja/library/format.h"
#include "jinja/library/number.h"
#include "jinja/library/text.h"
#include "jinja/runtime.h"

struct percent {
	struct jinja *jinja;
	struct str rest;
	bool markup;
	struct value *mapping;
	struct value *const *arguments;
	size_t count;
	struct buf out;
};

static struct value *
next_argument(struct percent *p)
{
	if (p->count == 0)
		return err_null(p->jinja->err, "the format needs more arguments");
	p->count--;
	return jinja_defined(p->jinja, *p->arguments++);
}

/* After "%(", up to the matching bracket. */
static struct value *
take_named(struct percent *p)
{
	struct jinja *j = p->jinja;
	size_t end = 0;

	for (size_t depth = 1; end < p->rest.len; end++) {
		depth += p->rest.ptr[end] == '(';
		if (p->rest.ptr[end] == ')' && --depth == 0)
			break;
	}
	if (end == p->rest.len || p->mapping->kind != VALUE_DICT)
		return err_null(
		    j->err, "%%(name) needs a closing bracket, and a dict as its argument");
	struct value *key = value_str(j->arena, str_slice(p->rest, 0, end));
	struct value *found = dict_find(p->mapping, key);
	p->rest = str_from(p->rest, end + 1);
	p->count = 0;
	return jinja_defined(j, found != NULL ? found : jinja_missing(j, p->mapping, key));
}

/* Digits, or a star that stands for the next argument. */
static int
take_size(struct percent *p, size_t *size, bool *negative)
{
	int64_t number;

	*negative = false;
	if (!str_skip(&p->rest, "*"))
		return format_take_size(p->jinja, &p->rest, size);
	if (!value_as_int(next_argument(p), &number))
		return err_set(p->jinja->err, "a * in a format needs an integer as its argument");
	if (jinja_check_text(p->jinja, fabs((double)number)) < 0)
		return -1;
	*negative = number < 0;
	*size = (size_t)llabs(number);
	return 0;
}

static int
take_spec(struct percent *p, struct format_spec *spec)
{
	bool left = false;
	bool zeros = false;
	bool negative;

	for (char flag; (flag = format_take_one_of(&p->rest, "-+ #0")) != '\0';) {
		left |= flag == '-';
		zeros |= flag == '0';
		spec->alternate |= flag == '#';
		if (flag == '+' || (flag == ' ' && spec->sign == '\0'))
			spec->sign = flag;
	}
	if (take_size(p, &spec->width, &negative) < 0)
		return -1;
	spec->align = left || negative ? '<' : '>';
	spec->has_precision = str_skip(&p->rest, ".");
	if (spec->has_precision && take_size(p, &spec->precision, &negative) < 0)
		return -1;
	if (negative)
		spec->precision = spec->has_precision ? 0 : spec->precision;
	format_take_one_of(&p->rest, "hlL");
	spec->type = format_take_one_of(&p->rest, "acdeEfFgGiorsuxX");
	if (spec->type == '\0')
		return err_set(p->jinja->err,
		    "a %% in the format is not followed by a known type; %%%% gives a plain one");
	if (zeros && spec->align == '>' && strchr("acrs", spec->type) == NULL) {
		spec->fill = '0';
		spec->align = '=';
	}
	return 0;
}

static int
add_conversion(struct percent *p)
{
	struct jinja *j = p->jinja;
	struct format_spec spec = { 0 };
	struct value *v = NULL;

	if (str_skip(&p->rest, "(") && (v = take_named(p)) == NULL)
		return -1;
	if (take_spec(p, &spec) < 0 || (v == NULL && (v = next_argument(p)) == NULL))
		return -1;
	if (spec.type == 'c' && v->kind == VALUE_STR && text_length(v) == 1) {
		spec.has_precision = false;
		spec.type = 's';
	}
	if (strchr("ars", spec.type) != NULL) {
		v = format_convert(j, v, spec.type);
		v = p->markup ? jinja_escape(j, v) : v;
		spec.type = 's';
	} else if (strchr("diu", spec.type) != NULL) {
		v = number_truncate(j->arena, v, j->err);
		spec.type = 'd';
	}
	return v == NULL ? -1 : format_add(j, &p->out, v, spec);
}

struct value *
format_percent(struct jinja *j, const struct value *format, struct value *arguments)
{
	bool several = arguments->kind == VALUE_TUPLE;
	struct percent p = { .jinja = j,
		.rest = format->str,
		.markup = format->flavor == FLAVOR_MARKUP,
		.mapping = arguments,
		.arguments = several ? arguments->items : &arguments,
		.count = several ? arguments->len : 1,
		.out = buf_new(j->arena) };
	struct str literal;

	while (str_cut(p.rest, "%", &literal, &p.rest)) {
		buf_add(&p.out, literal);
		if (str_skip(&p.rest, "%"))
			buf_add_char(&p.out, '%');
		else if (add_conversion(&p) < 0)
			return NULL;
	}
	buf_add(&p.out, literal);
	/* Python allows an unused argument if it is subscriptable, since it could be a mapping. */
	if (p.count > 0 && arguments->kind != VALUE_DICT && arguments->kind != VALUE_LIST &&
	    arguments->kind != VALUE_BYTES)
		return err_null(j->err, "the format does not use all of its arguments");
	return text_like(j->arena, format, buf_str(&p.out));
}
