/* Parses expressions from a template's tokens, by operator precedence. */

#include <ctype.h>
#include <string.h>

#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"
#include "jinja/ast.h"
#include "jinja/builtin.h"
#include "jinja/lexer.h"
#include "jinja/operators.h"
#include "jinja/parser.h"

enum level {
	LEVEL_OR,
	LEVEL_AND,
	LEVEL_NOT,
	LEVEL_COMPARE,
	LEVEL_SUM,
	LEVEL_CONCAT,
	LEVEL_PRODUCT,
	LEVEL_POWER,
	LEVEL_UNARY,
};

/* All of these are left-associative; in Jinja, even ** is. */
static const struct infix {
	const char *word;
	enum level level;
	enum node_kind kind;
	enum jinja_op op;
} infixes[] = {
	{ "or", LEVEL_OR, NODE_OR, 0 },
	{ "and", LEVEL_AND, NODE_AND, 0 },
	{ "==", LEVEL_COMPARE, NODE_COMPARE, OP_EQUAL },
	{ "!=", LEVEL_COMPARE, NODE_COMPARE, OP_NOT_EQUAL },
	{ "<", LEVEL_COMPARE, NODE_COMPARE, OP_LESS },
	{ "<=", LEVEL_COMPARE, NODE_COMPARE, OP_LESS_OR_EQUAL },
	{ ">", LEVEL_COMPARE, NODE_COMPARE, OP_GREATER },
	{ ">=", LEVEL_COMPARE, NODE_COMPARE, OP_GREATER_OR_EQUAL },
	{ "in", LEVEL_COMPARE, NODE_COMPARE, OP_IN },
	{ "not", LEVEL_COMPARE, NODE_COMPARE, OP_NOT_IN },
	{ "+", LEVEL_SUM, NODE_BINARY, OP_ADD },
	{ "-", LEVEL_SUM, NODE_BINARY, OP_SUBTRACT },
	{ "~", LEVEL_CONCAT, NODE_CONCAT, 0 },
	{ "*", LEVEL_PRODUCT, NODE_BINARY, OP_MULTIPLY },
	{ "/", LEVEL_PRODUCT, NODE_BINARY, OP_DIVIDE },
	{ "//", LEVEL_PRODUCT, NODE_BINARY, OP_FLOOR_DIVIDE },
	{ "%", LEVEL_PRODUCT, NODE_BINARY, OP_REMAINDER },
	{ "**", LEVEL_POWER, NODE_BINARY, OP_POWER },
};

static struct node *parse_level(struct parser *, enum level);
static struct node *parse_postfix(struct parser *, struct node *);

static struct node *
constant(struct parser *p, struct value *v)
{
	struct node *n = parser_node(p, NODE_CONSTANT);

	n->value = v;
	return n;
}

static struct node *
around(struct parser *p, enum node_kind kind, struct node *left)
{
	struct node *n = parser_node(p, kind);

	n->left = left;
	return n;
}

static struct node *
parse_name(struct parser *p)
{
	const char *name = p->token->value->str.ptr;
	struct node *n = constant(p, p->token->value);

	p->token++;
	if (str_among(name, "true True false False"))
		n->value = value_bool(tolower((unsigned char)*name) == 't');
	else if (str_among(name, "none None"))
		n->value = value_none();
	else
		n->kind = NODE_NAME;
	p->special_names |= strcmp(name, "varargs") == 0 ? FLAG_VARARGS : 0;
	p->special_names |= strcmp(name, "kwargs") == 0 ? FLAG_KWARGS : 0;
	p->special_names |= strcmp(name, "caller") == 0 ? FLAG_CALLER : 0;
	return n;
}

static struct node *
parse_strings(struct parser *p)
{
	struct node *n = constant(p, NULL);
	struct buf text = buf_new(p->arena);

	for (; p->token->kind == TOKEN_STRING; p->token++)
		buf_add(&text, p->token->value->str);
	n->value = value_from_buf(&text);
	return n;
}

/* After an item: takes the comma, or sees that the closing bracket follows. */
static bool
end_item(struct parser *p, const char *closing)
{
	if (parser_skip(p, ",") || parser_sees(p, closing))
		return true;
	if (parser_sees(p, "for"))
		parser_fail(
		    p, "Jinja has no comprehensions; use a loop, or the filters map and select");
	else
		parser_unexpected(p, str_printf(p->arena, "',' or '%s'", closing));
	return false;
}

static struct node *
parse_collection(struct parser *p, enum node_kind kind, const char *closing)
{
	struct node *n = parser_node(p, kind);
	struct node **tail = &n->items;

	for (p->token++; !parser_skip(p, closing);) {
		struct node *item = parse_expression(p);

		if (item != NULL && kind == NODE_DICT) {
			tail = parser_append(tail, item);
			item = parser_expect(p, ":") ? parse_expression(p) : NULL;
		}
		if (item == NULL)
			return NULL;
		if (kind == NODE_TUPLE && n->items == NULL && parser_skip(p, closing))
			return item;
		if (!end_item(p, closing))
			return NULL;
		tail = parser_append(tail, item);
	}
	return n;
}

static struct node *
parse_primary(struct parser *p)
{
	if (p->token->kind == TOKEN_NAME)
		return parse_name(p);
	if (p->token->kind == TOKEN_STRING)
		return parse_strings(p);
	if (p->token->kind == TOKEN_NUMBER) {
		struct node *n = constant(p, p->token->value);

		p->token++;
		return n;
	}
	if (parser_sees(p, "("))
		return parse_collection(p, NODE_TUPLE, ")");
	if (parser_sees(p, "["))
		return parse_collection(p, NODE_LIST, "]");
	if (parser_sees(p, "{"))
		return parse_collection(p, NODE_DICT, "}");
	return parser_unexpected(p, "an expression");
}

static struct node *
parse_argument(struct parser *p)
{
	struct node *n = parser_node(p, NODE_KEYWORD);

	if (parser_skip(p, "*")) {
		n->kind = NODE_SPREAD;
	} else if (parser_skip(p, "**")) {
		n->kind = NODE_SPREAD_KEYWORDS;
	} else if (p->token->kind == TOKEN_NAME && str_is(p->token[1].text, "=")) {
		n->value = p->token->value;
		p->token += 2;
	} else {
		return parse_expression(p);
	}
	n->right = parse_expression(p);
	return n->right != NULL ? n : NULL;
}

/* Reads "(...)" into the items of `n`, if it is there. */
static struct node *
parse_arguments(struct parser *p, struct node *n)
{
	struct node **tail = &n->items;
	bool named = false;

	if (!parser_skip(p, "("))
		return n;
	while (!parser_skip(p, ")")) {
		struct node *argument = parse_argument(p);

		if (argument == NULL || !end_item(p, ")"))
			return NULL;
		if (named && argument->kind < NODE_KEYWORD)
			return parser_fail(p, "an argument without a name follows one with a name");
		named |= argument->kind == NODE_KEYWORD || argument->kind == NODE_SPREAD_KEYWORDS;
		tail = parser_append(tail, argument);
	}
	return n;
}

static struct node *
parse_bound(struct parser *p)
{
	return parser_sees(p, ":") || parser_sees(p, "]") ? constant(p, value_none()) :
							    parse_expression(p);
}

static struct node *
parse_subscript(struct parser *p, struct node *left)
{
	struct node *n = around(p, NODE_ITEM, left);

	p->token++;
	n->right = parser_sees(p, ":") ? parse_bound(p) : parse_tuple(p, true);
	if (n->right != NULL && parser_skip(p, ":")) {
		struct node *stop = parse_bound(p);

		if (stop == NULL)
			return NULL;
		n->kind = NODE_SLICE;
		n->items = n->right;
		n->items->next = stop;
		stop->next = parser_skip(p, ":") ? parse_bound(p) : constant(p, value_none());
		if (stop->next == NULL)
			return NULL;
	}
	return n->right != NULL && parser_expect(p, "]") ? n : NULL;
}

static struct node *
parse_attribute(struct parser *p, struct node *left)
{
	struct node *n = around(p, NODE_ATTRIBUTE, left);

	if (p->token->kind == TOKEN_NUMBER) {
		n->kind = NODE_ITEM;
		n->right = parse_primary(p);
		return n;
	}
	n->value = parser_name(p);
	return n->value != NULL ? n : NULL;
}

static struct node *
parse_call(struct parser *p, struct node *callee)
{
	struct node *n = around(p, NODE_CALL, callee);

	n->at = callee->at;
	return parse_arguments(p, n);
}

static struct node *
parse_postfix(struct parser *p, struct node *n)
{
	while (n != NULL) {
		if (parser_skip(p, "."))
			n = parse_attribute(p, n);
		else if (parser_sees(p, "["))
			n = parse_subscript(p, n);
		else if (parser_sees(p, "("))
			n = parse_call(p, n);
		else
			break;
	}
	return n;
}

/* A filter or a test, without its arguments. Its name may have dots. */
static struct node *
parse_builtin(struct parser *p, enum node_kind kind, struct node *input)
{
	struct node *n = around(p, kind, input);
	struct buf name = buf_new(p->arena);

	do {
		const struct value *part = parser_name(p);

		if (part == NULL)
			return NULL;
		buf_separate(&name, ".");
		buf_add(&name, part->str);
	} while (parser_skip(p, "."));
	n->value = value_from_buf(&name);
	n->builtin = builtin_find(
	    p->env, kind == NODE_FILTER ? BUILTIN_FILTER : BUILTIN_TEST, n->value->str.ptr);
	return n;
}

struct node *
parse_filters(struct parser *p, struct node *input)
{
	do {
		input = parse_builtin(p, NODE_FILTER, input);
		if (input == NULL || parse_arguments(p, input) == NULL)
			return NULL;
	} while (parser_skip(p, "|"));
	return input;
}

/* Whether a test's argument follows without brackets, as in "x is divisibleby 3". */
static bool
sees_bare_argument(const struct parser *p)
{
	if (p->token->kind == TOKEN_NAME)
		return !str_among(p->token->value->str.ptr, "else or and if is in not recursive");
	return p->token->kind == TOKEN_STRING || p->token->kind == TOKEN_NUMBER ||
	    parser_sees(p, "[") || parser_sees(p, "{");
}

static struct node *
parse_test(struct parser *p, struct node *input)
{
	bool negated = parser_skip(p, "not");
	struct node *n = parse_builtin(p, NODE_TEST, input);

	if (n == NULL)
		return NULL;
	if (sees_bare_argument(p) ? (n->items = parse_postfix(p, parse_primary(p))) == NULL :
				    parse_arguments(p, n) == NULL)
		return NULL;
	return negated ? around(p, NODE_NOT, n) : n;
}

static struct node *
parse_signed(struct parser *p)
{
	if (!parser_sees(p, "-") && !parser_sees(p, "+"))
		return parse_postfix(p, parse_primary(p));
	struct node *n = parser_node(p, parser_sees(p, "-") ? NODE_NEGATE : NODE_PLUS);

	p->token++;
	n->left = parser_enter(p) ? parse_signed(p) : NULL;
	p->depth--;
	return n->left != NULL ? n : NULL;
}

static struct node *
parse_unary(struct parser *p)
{
	struct node *n = parse_signed(p);

	while (n != NULL) {
		if (parser_skip(p, "|"))
			n = parse_filters(p, n);
		else if (parser_skip(p, "is"))
			n = parse_test(p, n);
		else if (parser_sees(p, "("))
			n = parse_call(p, n);
		else
			break;
	}
	return n;
}

static const struct infix *
infix_at(const struct parser *p, enum level level)
{
	for (size_t i = 0; i < COUNT_OF(infixes); i++)
		if (infixes[i].level == level && parser_sees(p, infixes[i].word))
			return infixes[i].op != OP_NOT_IN || str_is(p->token[1].text, "in") ?
			    &infixes[i] :
			    NULL;
	return NULL;
}

static struct node *
parse_not(struct parser *p)
{
	struct node *n = parser_node(p, NODE_NOT);

	p->token++;
	n->left = parser_enter(p) ? parse_level(p, LEVEL_NOT) : NULL;
	p->depth--;
	return n->left != NULL ? n : NULL;
}

static struct node *
parse_level(struct parser *p, enum level level)
{
	if (level == LEVEL_UNARY)
		return parse_unary(p);
	if (level == LEVEL_NOT && parser_sees(p, "not"))
		return parse_not(p);

	struct node *left = parse_level(p, level + 1);
	struct node **tail = NULL;
	const struct infix *infix;

	while (left != NULL && (infix = infix_at(p, level)) != NULL) {
		struct node *n = parser_node(p, infix->kind);

		p->token += infix->op == OP_NOT_IN ? 2 : 1;
		n->op = infix->op;
		if ((n->right = parse_level(p, level + 1)) == NULL)
			return NULL;
		if (level != LEVEL_COMPARE && level != LEVEL_CONCAT) {
			n->left = left;
			left = n;
			continue;
		}
		/* A chain such as a < b < c or a ~ b ~ c becomes one node with a list of items. */
		if (tail == NULL) {
			struct node *first = left;

			left = around(p, infix->kind, first);
			left->at = n->at;
			tail = level == LEVEL_CONCAT ? parser_append(&left->items, first) :
						       &left->items;
		}
		tail = parser_append(tail, level == LEVEL_CONCAT ? n->right : n);
	}
	return left;
}

struct node *
parse_expression(struct parser *p)
{
	struct node *n = parser_enter(p) ? parse_level(p, LEVEL_OR) : NULL;

	while (n != NULL && parser_skip(p, "if")) {
		n = around(p, NODE_CONDITION, n);
		if ((n->test = parse_level(p, LEVEL_OR)) == NULL ||
		    (parser_skip(p, "else") && (n->right = parse_expression(p)) == NULL))
			n = NULL;
	}
	p->depth--;
	return n;
}

static bool
ends_tuple(const struct parser *p)
{
	return p->token->kind == TOKEN_BLOCK_END || p->token->kind == TOKEN_VARIABLE_END ||
	    parser_sees(p, ")") || parser_sees(p, "]") || parser_sees(p, "=") ||
	    parser_sees(p, "in");
}

static struct node *
parse_separated(struct parser *p, struct node *(*parse_item)(struct parser *, bool), bool option)
{
	struct node *item = parse_item(p, option);

	if (item == NULL || !parser_sees(p, ","))
		return item;
	struct node *tuple = parser_node(p, NODE_TUPLE);
	struct node **tail = parser_append(&tuple->items, item);

	while (parser_skip(p, ",") && !ends_tuple(p)) {
		if ((item = parse_item(p, option)) == NULL)
			return NULL;
		tail = parser_append(tail, item);
	}
	return tuple;
}

static struct node *
parse_tuple_item(struct parser *p, bool conditions)
{
	return conditions ? parse_expression(p) : parse_level(p, LEVEL_OR);
}

struct node *
parse_tuple(struct parser *p, bool conditions)
{
	return parse_separated(p, parse_tuple_item, conditions);
}

static bool
is_assignable(const struct node *n)
{
	for (const struct node *item = n->items; n->kind == NODE_TUPLE && item != NULL;
	     item = item->next)
		if (!is_assignable(item))
			return false;
	return n->kind == NODE_NAME || n->kind == NODE_TUPLE;
}

static struct node *
parse_target_item(struct parser *p, bool attributes)
{
	const struct token *start = p->token;
	struct node *n = parse_primary(p);

	if (n == NULL)
		return NULL;
	if (!is_assignable(n)) {
		p->token = start;
		return parser_fail(p, "only a name can be assigned to");
	}
	if (attributes && parser_sees(p, "["))
		return parser_fail(
		    p, "Jinja cannot assign to an item; write do d.update({key: value})");
	if (!attributes || n->kind != NODE_NAME || !parser_skip(p, "."))
		return n;
	n = around(p, NODE_ATTRIBUTE, n);
	n->value = parser_name(p);
	return n->value != NULL ? n : NULL;
}

struct node *
parse_target(struct parser *p, bool attributes)
{
	return parse_separated(p, parse_target_item, attributes);
}
