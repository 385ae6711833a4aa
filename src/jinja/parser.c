#include <stdarg.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "data/value.h"
#include "jinja/ast.h"
#include "jinja/jinja.h"
#include "jinja/lexer.h"
#include "jinja/parser.h"

struct node **
parser_append(struct node **tail, struct node *n)
{
	*tail = n;
	return &n->next;
}

struct node *
parser_node(struct parser *p, enum node_kind kind)
{
	struct node *n = ARENA_NEW(p->arena, struct node);

	n->kind = kind;
	n->at = p->token->at;
	return n;
}

bool
parser_sees(const struct parser *p, const char *word)
{
	return (p->token->kind == TOKEN_NAME || p->token->kind == TOKEN_OPERATOR) &&
	    p->token->text.ptr[0] == *word && str_is(p->token->text, word);
}

bool
parser_skip(struct parser *p, const char *word)
{
	bool seen = parser_sees(p, word);

	p->token += seen;
	return seen;
}

bool
parser_expect(struct parser *p, const char *word)
{
	if (parser_skip(p, word))
		return true;
	parser_unexpected(p, str_printf(p->arena, "'%s'", word));
	return false;
}

struct value *
parser_name(struct parser *p)
{
	if (p->token->kind != TOKEN_NAME)
		return parser_unexpected(p, "a name");
	return (p->token++)->value;
}

void *
parser_fail(struct parser *p, const char *fmt, ...)
{
	struct buf text = buf_new(p->arena);
	va_list ap;

	va_start(ap, fmt);
	buf_vprintf(&text, fmt, ap);
	va_end(ap);
	p->failure = p->token->at;
	return err_null(p->err, "%s", buf_text(&text));
}

void *
parser_unexpected(struct parser *p, const char *wanted)
{
	if (p->token->kind == TOKEN_BLOCK_END || p->token->kind == TOKEN_VARIABLE_END)
		return parser_fail(p, "%s is missing before the end of the tag", wanted);
	return parser_fail(
	    p, "expected %s, but found '%.*s'", wanted, STR_ARG(str_slice(p->token->text, 0, 40)));
}

bool
parser_enter(struct parser *p)
{
	if (++p->depth <= JINJA_NESTING_MAX)
		return true;
	parser_fail(p, "the template is nested more than %d deep", JINJA_NESTING_MAX);
	return false;
}
