/* A parsed template. Each kind's comment says which members of `struct node` it uses. */
#ifndef THINCTL_JINJA_AST_H
#define THINCTL_JINJA_AST_H

#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/lexer.h"
#include "jinja/operators.h"

enum node_kind {
	NODE_CONSTANT, /* value */
	NODE_NAME, /* value: the name */
	NODE_LIST, /* items */
	NODE_TUPLE, /* items */
	NODE_DICT, /* items: keys and values in turn */
	NODE_ATTRIBUTE, /* left.value */
	NODE_ITEM, /* left[right] */
	NODE_SLICE, /* left[items], with three items: start, stop and step */
	NODE_CALL, /* left(items) */
	NODE_FILTER, /* left | value(items), by builtin; no left in a block's filter */
	NODE_TEST, /* left is value(items), by builtin */
	NODE_NOT, /* left */
	NODE_NEGATE, /* left */
	NODE_PLUS, /* left */
	NODE_BINARY, /* left op right */
	NODE_CONCAT, /* items */
	NODE_AND, /* left, right */
	NODE_OR, /* left, right */
	NODE_COMPARE, /* left, then items: each an op and a right */
	NODE_CONDITION, /* left if test else right */

	/* Among a call's items. */
	NODE_KEYWORD, /* value=right; also a macro's parameter, where right may be missing */
	NODE_SPREAD, /* *right */
	NODE_SPREAD_KEYWORDS, /* **right */

	NODE_TEXT, /* value */
	NODE_PRINT, /* right */
	NODE_DO, /* right */
	NODE_IF, /* items: each a test and a body; otherwise */
	NODE_FOR, /* for left in right if test: body, otherwise; FLAG_RECURSIVE */
	NODE_BREAK,
	NODE_CONTINUE,
	NODE_SET, /* left = right */
	NODE_CAPTURE, /* body, through the filters in right; set to left, or printed */
	NODE_WITH, /* items: each a NODE_SET; body */
	NODE_AUTOESCAPE, /* test, body */
	NODE_MACRO, /* value(items): body */
	NODE_CALL_BLOCK, /* right: the call; left: the caller, as a macro */
	NODE_BLOCK, /* value: body; test: the template's next block */
	NODE_EXTENDS, /* right */
	NODE_INCLUDE, /* right */
	NODE_IMPORT, /* right as left, through the filter in test */
	NODE_FROM, /* right; items: each a value, and the left that it is bound to */
};

enum node_flag {
	FLAG_RECURSIVE = 1 << 0,
	FLAG_SCOPED = 1 << 1,
	FLAG_REQUIRED = 1 << 2,
	FLAG_WITH_CONTEXT = 1 << 3,
	FLAG_IGNORE_MISSING = 1 << 4,
	/* A macro accepts varargs, kwargs or caller only if its body uses that name. */
	FLAG_VARARGS = 1 << 5,
	FLAG_KWARGS = 1 << 6,
	FLAG_CALLER = 1 << 7,
};

struct node {
	enum node_kind kind;
	enum jinja_op op;
	unsigned flags;
	struct position at;
	struct value *value;
	const struct jinja_builtin
	    *builtin; /* NULL for an unknown name: an error once it is reached */
	struct node *left;
	struct node *right;
	struct node *test;
	struct node *items;
	struct node *body;
	struct node *otherwise;
	struct node *next; /* in a list of items or statements */
};

#endif
