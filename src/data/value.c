#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/ascii.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"

#define WALK_STEPS_MAX (20000000 >> LIMIT_SHIFT)

static struct value none = { .kind = VALUE_NONE };
static struct value booleans[] = { { .kind = VALUE_BOOL },
	{ .kind = VALUE_BOOL, .boolean = true } };

static struct {
	size_t depth;
	size_t steps;
	bool abandoned;
} walk;

static uint32_t generation;

uint32_t
value_start_generation(void)
{
	return ++generation;
}

struct value *
value_new(struct arena *ar, enum value_kind kind)
{
	struct value *v = ARENA_NEW(ar, struct value);

	v->kind = kind;
	v->generation = generation;
	return v;
}

struct value *
value_none(void)
{
	return &none;
}

struct value *
value_bool(bool truth)
{
	return &booleans[truth];
}

struct value *
value_int(struct arena *ar, int64_t number)
{
	struct value *v = value_new(ar, VALUE_INT);

	v->integer = number;
	return v;
}

struct value *
value_float(struct arena *ar, double number)
{
	struct value *v = value_new(ar, VALUE_FLOAT);

	v->real = number;
	return v;
}

struct value *
value_str(struct arena *ar, struct str s)
{
	/* A short text lies right behind its value: one allocation, and one place to read. */
	bool is_short = s.len < sizeof(struct value);
	struct value *v = arena_alloc(ar, sizeof(*v) + (is_short ? s.len + 1 : 0));

	v->kind = VALUE_STR;
	v->generation = generation;
	v->str = (struct str){ is_short ? (char *)(v + 1) : str_dup(ar, s), s.len };
	if (is_short && s.len > 0)
		memcpy(v + 1, s.ptr, s.len);
	return v;
}

struct value *
value_text(struct arena *ar, const char *text)
{
	return text == NULL ? value_none() : value_str(ar, str_of(text));
}

struct value *
value_bytes(struct arena *ar, struct str s)
{
	struct value *v = value_str(ar, s);

	v->kind = VALUE_BYTES;
	return v;
}

struct value *
value_printf(struct arena *ar, const char *fmt, ...)
{
	struct buf text = buf_new(ar);
	va_list ap;

	va_start(ap, fmt);
	buf_vprintf(&text, fmt, ap);
	va_end(ap);
	return value_from_buf(&text);
}

struct value *
value_from_buf(struct buf *b)
{
	struct value *v = value_new(b->arena, VALUE_STR);

	v->str = buf_str(b);
	return v;
}

struct value *
value_decimal(struct arena *ar, struct str s)
{
	int64_t small;

	if (str_to_int(s, 10, &small))
		return value_int(ar, small);
	bool negative = str_skip(&s, "-");
	if (!negative)
		str_skip(&s, "+");
	while (str_skip(&s, "0"))
		continue;
	if (!str_only(s, ASCII_DIGITS) || s.len > VALUE_DIGITS_MAX)
		return NULL;
	struct value *v = value_printf(ar, "%s%.*s", negative ? "-" : "", STR_ARG(s));
	v->kind = VALUE_BIGINT;
	return v;
}

struct value *
value_object(struct arena *ar, const struct value_class *class, void *self)
{
	struct value *v = value_new(ar, VALUE_OBJECT);

	v->class = class;
	v->self = self;
	return v;
}

bool
value_truthy(const struct value *v)
{
	switch (v == NULL ? VALUE_NONE : v->kind) {
	case VALUE_NONE:
		return false;
	case VALUE_BOOL:
		return v->boolean;
	case VALUE_INT:
		return v->integer != 0;
	case VALUE_FLOAT:
		return v->real != 0;
	case VALUE_STR:
	case VALUE_BYTES:
		return v->str.len > 0;
	case VALUE_BIGINT:
	case VALUE_OBJECT:
		return true;
	default:
		return v->len > 0 || v->flavor == FLAVOR_GENERATOR;
	}
}

bool
value_is_text(const struct value *v, const char *text)
{
	return value_is(v, VALUE_STR) && str_is(v->str, text);
}

const char *
value_type_name(const struct value *v)
{
	static const char *const names[] = { "None", "bool", "int", "int", "float", "str", "bytes",
		"list", "tuple", "dict", "set" };

	if (v == NULL)
		return "nothing";
	return v->kind == VALUE_OBJECT ? v->class->name : names[v->kind];
}

bool
value_as_int(const struct value *v, int64_t *number)
{
	if (!value_is(v, VALUE_INT) && !value_is(v, VALUE_BOOL))
		return false;
	*number = v->kind == VALUE_INT ? v->integer : v->boolean;
	return true;
}

double
value_as_float(const struct value *v)
{
	int64_t whole;

	if (value_as_int(v, &whole))
		return (double)whole;
	return v->kind == VALUE_BIGINT ? strtod(v->str.ptr, NULL) : v->real;
}

bool
value_descend(const struct value *container)
{
	walk.steps = (walk.depth == 0 ? 0 : walk.steps) + container->len + 1;
	if (walk.depth >= VALUE_DEPTH_MAX || walk.steps > WALK_STEPS_MAX)
		walk.abandoned = true;
	if (!walk.abandoned)
		walk.depth++;
	return !walk.abandoned;
}

void
value_ascend(void)
{
	walk.depth--;
}

void
value_abandon_walk(void)
{
	walk.abandoned = true;
}

int
value_check_walk(struct err *e)
{
	if (!walk.abandoned)
		return 0;
	walk.abandoned = false;
	return err_set(e, "a value holds itself, is nested more than %d deep, or is too large",
	    VALUE_DEPTH_MAX);
}
