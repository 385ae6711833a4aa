/* Parses a JMESPath query by operator precedence. */

#include <ctype.h>
#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/json.h"
#include "data/value.h"
#include "jinja/operators.h"
#include "sls/filters/jmespath.h"

/* A projection extends over the operators that bind at least this tightly. */
#define PROJECTED_FROM 10

enum part_kind {
	PART_END,
	PART_NAME,
	PART_QUOTED_NAME,
	PART_LITERAL,
	PART_NUMBER,
	PART_SYMBOL,
};

struct symbol {
	const char *text;
	int power;
	enum jinja_op op;
};

struct query_token {
	enum part_kind kind;
	const struct symbol *symbol;
	struct value *value;
	size_t offset;
};

struct query_parser {
	struct arena *arena;
	struct err *err;
	struct str source;
	const struct query_token *token;
};

enum {
	POWER_COMPARISON = 5,
	POWER_FLATTEN = 9,
	POWER_STAR = 20,
	POWER_FILTER = 21,
	POWER_DOT = 40,
	POWER_NOT = 45,
};

/* A symbol comes before its prefixes, as "||" before "|", so that the longest one matches. */
static const struct symbol symbols[] = { { "||", 2, 0 }, { "&&", 3, 0 }, { "|", 1, 0 },
	{ "==", POWER_COMPARISON, OP_EQUAL }, { "!=", POWER_COMPARISON, OP_NOT_EQUAL },
	{ "<=", POWER_COMPARISON, OP_LESS_OR_EQUAL },
	{ ">=", POWER_COMPARISON, OP_GREATER_OR_EQUAL }, { "<", POWER_COMPARISON, OP_LESS },
	{ ">", POWER_COMPARISON, OP_GREATER }, { "[]", POWER_FLATTEN, 0 },
	{ "[?", POWER_FILTER, 0 }, { ".", POWER_DOT, 0 }, { "[", 55, 0 }, { "*", 0, 0 },
	{ "!", 0, 0 }, { "{", 0, 0 }, { "(", 0, 0 }, { "]", 0, 0 }, { "}", 0, 0 }, { ")", 0, 0 },
	{ ",", 0, 0 }, { ":", 0, 0 }, { "@", 0, 0 }, { "&", 0, 0 } };

static struct query *parse(struct query_parser *, int power);

static void *
fail_at(struct query_parser *p, size_t offset)
{
	err_format(p->err, "the query is not valid here");
	err_show_source(p->err, p->source, offset);
	return NULL;
}

static struct value *
read_quoted(struct query_parser *p, struct str *rest)
{
	char quote = rest->ptr[0];
	size_t end = 1;

	while (end < rest->len && rest->ptr[end] != quote)
		end += rest->ptr[end] == '\\' ? 2 : 1;
	if (end >= rest->len)
		return NULL;
	struct str whole = str_slice(*rest, 0, end + 1);
	const char *inside = str_replace(
	    p->arena, str_slice(whole, 1, end), (char[]){ '\\', quote, 0 }, (char[]){ quote, 0 });

	*rest = str_from(*rest, end + 1);
	if (quote == '\'')
		return value_text(p->arena, inside);
	struct value *v = json_parse(p->arena, quote == '"' ? whole : str_of(inside), NULL, p->err);
	/* JMESPath's old syntax allows a string literal without quotes, as in `foo`. */
	return v != NULL || quote == '"' ? v : value_str(p->arena, str_trim(str_of(inside)));
}

/* `rest` must be NUL-terminated. */
static bool
read_token(struct query_parser *p, struct str *rest, struct query_token *t)
{
	size_t len = *rest->ptr == '-';

	if (str_only(str_slice(*rest, 0, 1), "'\"`")) {
		t->kind = *rest->ptr == '"' ? PART_QUOTED_NAME : PART_LITERAL;
		return (t->value = read_quoted(p, rest)) != NULL;
	}
	for (t->symbol = symbols; t->symbol < symbols + COUNT_OF(symbols); t->symbol++) {
		t->kind = PART_SYMBOL;
		if (str_skip(rest, t->symbol->text))
			return true;
	}
	t->kind = len > 0 || isdigit((unsigned char)*rest->ptr) ? PART_NUMBER : PART_NAME;
	while (isalnum((unsigned char)rest->ptr[len]) || rest->ptr[len] == '_')
		len++;
	t->value = (t->kind == PART_NUMBER ? value_decimal : value_str)(
	    p->arena, str_slice(*rest, 0, len));
	*rest = str_from(*rest, len);
	return len > 0 && value_is(t->value, t->kind == PART_NUMBER ? VALUE_INT : VALUE_STR);
}

/* The list ends with two PART_END tokens, so that the parser can always look one token ahead. */
static const struct query_token *
read_tokens(struct query_parser *p)
{
	size_t most = MIN_OF(p->source.len, JMESPATH_TOKENS_MAX);
	struct query_token *tokens = arena_array(p->arena, most + 2, sizeof(*tokens));
	struct str rest = p->source;

	for (size_t count = 0;; count++) {
		rest = str_from(rest, strspn(rest.ptr, " \t\r\n"));
		tokens[count].offset = p->source.len - rest.len;
		if (rest.len == 0)
			return tokens;
		if (count == most)
			return err_null(
			    p->err, "a query may have at most %d parts", JMESPATH_TOKENS_MAX);
		if (!read_token(p, &rest, &tokens[count]))
			return fail_at(p, tokens[count].offset);
	}
}

static bool
is_symbol(const struct query_token *t, const char *text)
{
	return t->kind == PART_SYMBOL && strcmp(t->symbol->text, text) == 0;
}

static bool
is_name(const struct query_token *t)
{
	return t->kind == PART_NAME || t->kind == PART_QUOTED_NAME;
}

static int
next_power(const struct query_parser *p)
{
	return p->token->kind == PART_SYMBOL ? p->token->symbol->power : 0;
}

static bool
take(struct query_parser *p, const char *symbol)
{
	bool found = is_symbol(p->token, symbol);

	p->token += found;
	return found;
}

/* Returns `q` if the symbol comes next. */
static struct query *
closed_by(struct query_parser *p, struct query *q, const char *symbol)
{
	return q == NULL || take(p, symbol) ? q : fail_at(p, p->token->offset);
}

static struct query *
leaf(struct query_parser *p, enum query_kind kind, struct value *v)
{
	struct query *q = ARENA_NEW(p->arena, struct query);

	*q = (struct query){ .kind = kind, .value = v };
	return q;
}

/* These two return NULL for an operand that is NULL because its parsing failed. */
static struct query *
unary(struct query_parser *p, enum query_kind kind, struct query *operand)
{
	struct query *q = leaf(p, kind, NULL);

	q->left = operand;
	return operand != NULL ? q : NULL;
}

static struct query *
binary(struct query_parser *p, enum query_kind kind, struct query *left, struct query *right)
{
	struct query *q = right != NULL ? unary(p, kind, left) : NULL;

	if (q != NULL)
		q->right = right;
	return q;
}

/* Members separated by commas, up to `close`. Those of a dict have keys. */
static struct query *
parse_members(struct query_parser *p, struct query *q, const char *close)
{
	struct query **link = &q->left;

	if (q->kind == QUERY_CALL && take(p, close))
		return q;
	do {
		if (q->kind == QUERY_DICT) {
			if (!is_name(p->token) || !is_symbol(p->token + 1, ":"))
				return fail_at(p, p->token->offset);
			list_add(q->value, p->token->value);
			p->token += 2;
		}
		if ((*link = parse(p, 0)) == NULL)
			return NULL;
		link = &(*link)->next;
	} while (take(p, ","));
	return closed_by(p, q, close);
}

static struct query *
parse_after_dot(struct query_parser *p, int power)
{
	if (take(p, "["))
		return parse_members(p, leaf(p, QUERY_LIST, NULL), "]");
	if (take(p, "{"))
		return parse_members(p, leaf(p, QUERY_DICT, list_new(p->arena)), "}");
	return is_name(p->token) || is_symbol(p->token, "*") ? parse(p, power) :
							       fail_at(p, p->token->offset);
}

/* Applies what follows to each item of `items`. */
static struct query *
project(struct query_parser *p, struct query *items, int power)
{
	if (items == NULL || next_power(p) < PROJECTED_FROM)
		return binary(p, QUERY_PROJECTION, items, leaf(p, QUERY_CURRENT, NULL));
	return binary(
	    p, QUERY_PROJECTION, items, take(p, ".") ? parse_after_dot(p, power) : parse(p, power));
}

static bool
starts_subscript(const struct query_token *t)
{
	return t->kind == PART_NUMBER || is_symbol(t, ":") ||
	    (is_symbol(t, "*") && is_symbol(t + 1, "]"));
}

/* After "[": an index, a slice or a star. */
static struct query *
parse_subscript(struct query_parser *p, struct query *left)
{
	struct value *bounds = list_new(p->arena);

	if (!starts_subscript(p->token))
		return fail_at(p, p->token->offset);
	if (take(p, "*"))
		return project(p, closed_by(p, left, "]"), POWER_STAR);
	do
		list_add(
		    bounds, p->token->kind == PART_NUMBER ? (p->token++)->value : value_none());
	while (bounds->len < 3 && take(p, ":"));
	if (bounds->len == 1)
		return closed_by(
		    p, binary(p, QUERY_PIPE, left, leaf(p, QUERY_INDEX, bounds->items[0])), "]");
	if (bounds->len == 2)
		list_add(bounds, value_none());
	return project(p,
	    closed_by(p, binary(p, QUERY_PIPE, left, leaf(p, QUERY_SLICE, bounds)), "]"),
	    POWER_STAR);
}

static struct query *
parse_infix(struct query_parser *p, struct query *left)
{
	const struct symbol *symbol = p->token->symbol;

	if (take(p, "["))
		return parse_subscript(p, left);
	if (take(p, "[]"))
		return project(
		    p, binary(p, QUERY_PIPE, left, leaf(p, QUERY_FLATTEN, NULL)), POWER_FLATTEN);
	if (take(p, "[?"))
		return project(p,
		    binary(p, QUERY_PIPE, left,
			closed_by(p, unary(p, QUERY_FILTER, parse(p, 0)), "]")),
		    POWER_FILTER);
	if (take(p, ".")) {
		if (take(p, "*"))
			return project(
			    p, binary(p, QUERY_PIPE, left, leaf(p, QUERY_VALUES, NULL)), POWER_DOT);
		return binary(p, QUERY_PIPE, left, parse_after_dot(p, POWER_DOT));
	}

	enum query_kind kind = QUERY_COMPARISON;
	if (symbol->power != POWER_COMPARISON)
		kind = is_symbol(p->token, "|") ? QUERY_PIPE : QUERY_OR + is_symbol(p->token, "&&");
	p->token++;
	struct query *q = binary(p, kind, left, parse(p, symbol->power));
	if (q != NULL)
		q->op = symbol->op;
	return q;
}

static struct query *
parse_prefix(struct query_parser *p)
{
	const struct query_token *t = p->token;

	if (t->kind == PART_LITERAL || is_name(t)) {
		p->token++;
		if (t->kind == PART_NAME && take(p, "("))
			return parse_members(p, leaf(p, QUERY_CALL, t->value), ")");
		return leaf(p, t->kind == PART_LITERAL ? QUERY_LITERAL : QUERY_FIELD, t->value);
	}
	if (is_symbol(t, "[]") || is_symbol(t, "[?") ||
	    (is_symbol(t, "[") && starts_subscript(t + 1)))
		return parse_infix(p, leaf(p, QUERY_CURRENT, NULL));
	if (is_symbol(t, "[") || is_symbol(t, "{"))
		return parse_after_dot(p, 0);
	if (take(p, "*"))
		return project(p, leaf(p, QUERY_VALUES, NULL), POWER_STAR);
	if (take(p, "("))
		return closed_by(p, parse(p, 0), ")");
	if (take(p, "!"))
		return unary(p, QUERY_NOT, parse(p, POWER_NOT));
	if (take(p, "&"))
		return unary(p, QUERY_REFERENCE, parse(p, 0));
	return closed_by(p, leaf(p, QUERY_CURRENT, NULL), "@");
}

static struct query *
parse(struct query_parser *p, int power)
{
	struct query *q = parse_prefix(p);

	while (q != NULL && power < next_power(p))
		q = parse_infix(p, q);
	return q;
}

struct query *
jmespath_parse(struct arena *ar, struct str text, struct err *e)
{
	struct query_parser p = {
		.arena = ar, .err = e, .source = { str_dup(ar, text), text.len }
	};

	if ((p.token = read_tokens(&p)) == NULL)
		return NULL;
	struct query *q = parse(&p, 0);
	return q == NULL || p.token->kind == PART_END ? q : fail_at(&p, p.token->offset);
}
