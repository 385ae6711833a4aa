#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/library.h"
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

const struct jinja_builtin library_tests[] = {
	{ "boolean", "value:u", test_kind, KIND(VALUE_BOOL) },
	{ "defined", "value:u", test_defined, true },
	{ "eq", "value other", test_compare, OP_EQUAL },
	{ "float", "value:u", test_kind, KIND(VALUE_FLOAT) },
	{ "in", "value seq", test_compare, OP_IN },
	{ "integer", "value:u", test_kind, INTEGERS },
	{ "iterable", "value", test_kind, INDEXABLE | KIND(VALUE_SET) },
	{ "mapping", "value:u", test_kind, KIND(VALUE_DICT) },
	{ "none", "value:u", test_kind, KIND(VALUE_NONE) },
	{ "number", "value:u", test_kind, INTEGERS | KIND(VALUE_BOOL) | KIND(VALUE_FLOAT) },
	{ "sequence", "value:u", test_sequence, 0 },
	{ "string", "value:u", test_kind, KIND(VALUE_STR) },
	{ "undefined", "value:u", test_defined, false },
	{ 0 },
};
