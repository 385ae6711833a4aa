/* Python's operators. Operands must be defined. */
#ifndef THINCTL_JINJA_OPERATORS_H
#define THINCTL_JINJA_OPERATORS_H

#include "data/value.h"

enum jinja_op {
	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_FLOOR_DIVIDE,
	OP_REMAINDER,
	OP_POWER,
	OP_EQUAL,
	OP_NOT_EQUAL,
	OP_LESS,
	OP_LESS_OR_EQUAL,
	OP_GREATER,
	OP_GREATER_OR_EQUAL,
	OP_IN,
	OP_NOT_IN,
};

struct jinja;

struct value *jinja_arithmetic(struct jinja *, enum jinja_op, struct value *, struct value *);
struct value *jinja_negate(struct jinja *, struct value *);
/* For OP_EQUAL and those after it. Returns 1, 0 or -1. */
int jinja_compare(struct jinja *, enum jinja_op, struct value *, struct value *);
/* Each bound is an int or None. */
struct value *jinja_slice(struct jinja *, struct value *, struct value *const bounds[3]);

#endif
