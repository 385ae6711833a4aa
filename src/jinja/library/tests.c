/* Jinja's tests, as in `x is defined`. */

#include "data/compare.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/library.h"
#include "jinja/library/text.h"
#include "jinja/operators.h"
#include "jinja/runtime.h"

#define KIND(kind) (1 << (kind))
#define STRINGS (KIND(VALUE_STR) | KIND(VALUE_BYTES))
#define INTEGERS (KIND(VALUE_INT) | KIND(VALUE_BIGINT))
#define INDEXABLE (STRINGS | KIND(VALUE_LIST) | KIND(VALUE_TUPLE) | KIND(VALUE_DICT))

static struct value *
test_kind(struct builtin_call *c)
{
	return value_bool((KIND(c->arg[0]->kind) & c->variant) != 0);
}

static struct value *
test_sequence(struct builtin_call *c)
{
	const struct value *v = c->arg[0];

	return value_bool((KIND(v->kind) & INDEXABLE) != 0 &&
	    (v->kind != VALUE_LIST || v->flavor == FLAVOR_PLAIN || v->flavor == FLAVOR_RANGE));
}

static struct value *
test_defined(struct builtin_call *c)
{
	struct value *v = c->arg[0];
	int defined = !jinja_is_undefined(v);

	if (v->kind == VALUE_OBJECT && jinja_class_of(v)->exists != NULL)
		defined = jinja_class_of(v)->exists(c->jinja, v);
	return defined < 0 ? NULL : value_bool(defined == c->variant);
}

static struct value *
test_compare(struct builtin_call *c)
{
	int holds = jinja_compare(c->jinja, (enum jinja_op)c->variant, c->arg[0], c->arg[1]);

	return holds < 0 ? NULL : value_bool(holds);
}

static struct value *
leaves_remainder(struct builtin_call *c, struct value *divisor, int64_t wanted)
{
	const struct value *remainder =
	    jinja_arithmetic(c->jinja, OP_REMAINDER, c->arg[0], divisor);

	return remainder == NULL ? NULL :
				   value_bool(value_equal(remainder, value_int(c->arena, wanted)));
}

static struct value *
test_parity(struct builtin_call *c)
{
	return leaves_remainder(c, value_int(c->arena, 2), c->variant);
}

static struct value *
test_divisibleby(struct builtin_call *c)
{
	return leaves_remainder(c, c->arg[1], 0);
}

static struct value *
test_boolean_is(struct builtin_call *c)
{
	return value_bool(c->arg[0]->kind == VALUE_BOOL && c->arg[0]->boolean == c->variant);
}

static struct value *
test_style(struct builtin_call *c)
{
	return value_bool(library_has_style(c->arg[0], (enum text_style)c->variant));
}

/* Python shares small numbers and a template's strings, so equal scalars count as one object. */
static struct value *
test_sameas(struct builtin_call *c)
{
	const struct value *a = c->arg[0];
	const struct value *b = c->arg[1];

	return value_bool(
	    a == b || (a->kind == b->kind && !value_is_container(a) && value_equal(a, b)));
}

static struct value *
test_callable(struct builtin_call *c)
{
	const struct value *v = c->arg[0];

	return value_bool(
	    jinja_is_undefined(v) || (v->kind == VALUE_OBJECT && jinja_class_of(v)->call != NULL));
}

static struct value *
test_escaped(struct builtin_call *c)
{
	return value_bool(c->arg[0]->flavor == FLAVOR_MARKUP);
}

static struct value *
test_exists(struct builtin_call *c)
{
	return value_bool(c->arg[0]->kind == VALUE_STR &&
	    builtin_find(c->jinja->env, (enum builtin_role)c->variant, c->arg[0]->str.ptr) != NULL);
}

const struct jinja_builtin library_tests[] = {
	{ "!=", "value other", test_compare, OP_NOT_EQUAL },
	{ "<", "value other", test_compare, OP_LESS },
	{ "<=", "value other", test_compare, OP_LESS_OR_EQUAL },
	{ "==", "value other", test_compare, OP_EQUAL },
	{ ">", "value other", test_compare, OP_GREATER },
	{ ">=", "value other", test_compare, OP_GREATER_OR_EQUAL },
	{ "boolean", "value:u", test_kind, KIND(VALUE_BOOL) },
	{ "callable", "value:u", test_callable, 0 },
	{ "defined", "value:u", test_defined, true },
	{ "divisibleby", "value num", test_divisibleby, 0 },
	{ "eq", "value other", test_compare, OP_EQUAL },
	{ "equalto", "value other", test_compare, OP_EQUAL },
	{ "escaped", "value:u", test_escaped, 0 },
	{ "even", "value", test_parity, 0 },
	{ "false", "value:u", test_boolean_is, false },
	{ "filter", "value", test_exists, BUILTIN_FILTER },
	{ "float", "value:u", test_kind, KIND(VALUE_FLOAT) },
	{ "ge", "value other", test_compare, OP_GREATER_OR_EQUAL },
	{ "greaterthan", "value other", test_compare, OP_GREATER },
	{ "gt", "value other", test_compare, OP_GREATER },
	{ "in", "value seq", test_compare, OP_IN },
	{ "integer", "value:u", test_kind, INTEGERS },
	{ "iterable", "value", test_kind, INDEXABLE | KIND(VALUE_SET) },
	{ "le", "value other", test_compare, OP_LESS_OR_EQUAL },
	{ "lessthan", "value other", test_compare, OP_LESS },
	{ "lower", "value:t", test_style, STYLE_LOWER },
	{ "lt", "value other", test_compare, OP_LESS },
	{ "mapping", "value:u", test_kind, KIND(VALUE_DICT) },
	{ "ne", "value other", test_compare, OP_NOT_EQUAL },
	{ "none", "value:u", test_kind, KIND(VALUE_NONE) },
	{ "number", "value:u", test_kind, INTEGERS | KIND(VALUE_BOOL) | KIND(VALUE_FLOAT) },
	{ "odd", "value", test_parity, 1 },
	{ "sameas", "value:u other:u", test_sameas, 0 },
	{ "sequence", "value:u", test_sequence, 0 },
	{ "string", "value:u", test_kind, KIND(VALUE_STR) },
	{ "test", "value", test_exists, BUILTIN_TEST },
	{ "true", "value:u", test_boolean_is, true },
	{ "undefined", "value:u", test_defined, false },
	{ "upper", "value:t", test_style, STYLE_UPPER },
	{ 0 },
};
