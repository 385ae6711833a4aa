/* Parses a template's tags and their bodies into a tree. */

#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/spell.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/value.h"
#include "jinja/ast.h"
#include "jinja/builtin.h"
#include "jinja/jinja.h"
#include "jinja/lexer.h"
#include "jinja/parser.h"

static struct node *parse_statement(struct parser *);

static bool
end_tag(struct parser *p)
{
	if (p->token->kind != TOKEN_BLOCK_END) {
		parser_unexpected(p, "the end of the tag");
		return false;
	}
	p->token++;
	return true;
}

static struct node *
parse_print(struct parser *p, struct node *n)
{
	n->right = parse_tuple(p, true);
	return n->right != NULL ? n : NULL;
}

static struct node *
parse_piece(struct parser *p)
{
	struct node *n = parser_node(p, NODE_TEXT);
	const struct token *first = p->token++;

	if (first->kind == TOKEN_TEXT) {
		n->value = first->value;
		return n;
	}
	if (first->kind == TOKEN_BLOCK_START) {
		n = parse_statement(p);
		return n != NULL && end_tag(p) ? n : NULL;
	}
	n->kind = NODE_PRINT;
	if (parse_print(p, n) == NULL)
		return NULL;
	if (p->token->kind != TOKEN_VARIABLE_END)
		return parser_unexpected(p, "the end of the expression");
	p->token++;
	return n;
}

static bool
sees_tag(const struct parser *p, const char *names)
{
	return p->token->kind == TOKEN_BLOCK_START && p->token[1].kind == TOKEN_NAME &&
	    str_among(p->token[1].value->str.ptr, names);
}

/* Reads up to a tag with one of the names in `ends`, or to the end of the template. */
static bool
parse_pieces(struct parser *p, struct node **tail, const char *ends)
{
	while (p->token->kind != TOKEN_END && !sees_tag(p, ends)) {
		struct node *n = parse_piece(p);

		if (n == NULL)
			return false;
		tail = parser_append(tail, n);
	}
	return true;
}

/* Ends the tag of `owner` and reads its body. The name of the tag that ends it comes next. */
static bool
parse_body(struct parser *p, const struct node *owner, struct node **body, const char *ends)
{
	static const char all_ends[] = "elif else endif endfor endset endmacro endcall endfilter "
				       "endwith endblock endautoescape endload endprofile endraw";
	const char *closing = strrchr(ends, ' ') != NULL ? strrchr(ends, ' ') + 1 : ends;

	parser_skip(p, ":");
	if (!end_tag(p) || !parser_enter(p) || !parse_pieces(p, body, all_ends))
		return false;
	p->depth--;
	if (sees_tag(p, ends)) {
		p->token++;
		return true;
	}
	if (p->token->kind == TOKEN_END) {
		parser_fail(p, "this block has no %s", closing);
		p->failure = owner->at;
	} else {
		p->token++;
		parser_fail(p, "found %s, but the block of line %zu needs its %s first",
		    p->token->value->str.ptr, owner->at.line, closing);
	}
	return false;
}

/* Parses the body of a tag that has no branches such as `else`. */
static struct node *
parse_until(struct parser *p, struct node *n, const char *end)
{
	return parse_body(p, n, &n->body, end) && parser_expect(p, end) ? n : NULL;
}

/* Like parse_until(), for a body that break and continue cannot leave. */
static struct node *
parse_function_body(struct parser *p, struct node *n, const char *end)
{
	size_t loop_depth = p->loop_depth;

	p->loop_depth = 0;
	n = parse_until(p, n, end);
	p->loop_depth = loop_depth;
	return n;
}

static struct node *
parse_if(struct parser *p, struct node *n)
{
	struct node **tail = &n->items;

	do {
		struct node *branch = parser_node(p, NODE_IF);

		if ((branch->test = parse_tuple(p, true)) == NULL ||
		    !parse_body(p, n, &branch->body, "elif else endif"))
			return NULL;
		tail = parser_append(tail, branch);
	} while (parser_skip(p, "elif"));
	if (parser_skip(p, "else") && !parse_body(p, n, &n->otherwise, "endif"))
		return NULL;
	return parser_expect(p, "endif") ? n : NULL;
}

static struct node *
parse_for(struct parser *p, struct node *n)
{
	if ((n->left = parse_target(p, false)) == NULL || !parser_expect(p, "in") ||
	    (n->right = parse_tuple(p, false)) == NULL)
		return NULL;
	if (parser_skip(p, "if") && (n->test = parse_expression(p)) == NULL)
		return NULL;
	n->flags = parser_skip(p, "recursive") ? FLAG_RECURSIVE : 0;
	p->loop_depth++;
	if (!parse_body(p, n, &n->body, "else endfor"))
		return NULL;
	p->loop_depth--;
	if (parser_skip(p, "else") && !parse_body(p, n, &n->otherwise, "endfor"))
		return NULL;
	return parser_expect(p, "endfor") ? n : NULL;
}

static struct node *
parse_loop_control(struct parser *p, struct node *n)
{
	return p->loop_depth > 0 ? n : parser_fail(p, "break and continue belong inside a loop");
}

static struct node *
parse_set(struct parser *p, struct node *n)
{
	if ((n->left = parse_target(p, true)) == NULL)
		return NULL;
	if (parser_skip(p, "="))
		return parse_print(p, n);
	n->kind = NODE_CAPTURE;
	if (parser_skip(p, "|") && (n->right = parse_filters(p, NULL)) == NULL)
		return NULL;
	return parse_until(p, n, "endset");
}

static struct node *
parse_filter_block(struct parser *p, struct node *n)
{
	n->right = parse_filters(p, NULL);
	return n->right != NULL ? parse_until(p, n, "endfilter") : NULL;
}

static struct node *
parse_with(struct parser *p, struct node *n)
{
	struct node **tail = &n->items;

	while (p->token->kind != TOKEN_BLOCK_END) {
		if (n->items != NULL && !parser_expect(p, ","))
			return NULL;
		struct node *set = parser_node(p, NODE_SET);
		if ((set->left = parse_target(p, false)) == NULL || !parser_expect(p, "=") ||
		    (set->right = parse_expression(p)) == NULL)
			return NULL;
		tail = parser_append(tail, set);
	}
	return parse_until(p, n, "endwith");
}

static struct node *
parse_autoescape(struct parser *p, struct node *n)
{
	n->test = parse_expression(p);
	return n->test != NULL ? parse_until(p, n, "endautoescape") : NULL;
}

/* Salt's profile tag only times its body. No timings are kept, so it becomes an `if true`. */
static struct node *
parse_profile(struct parser *p, struct node *n)
{
	if (!parser_expect(p, "as") || parse_expression(p) == NULL ||
	    parse_until(p, n, "endprofile") == NULL)
		return NULL;
	n->otherwise = n->body;
	return n;
}

static bool
parse_parameters(struct parser *p, struct node *macro)
{
	struct node **tail = &macro->items;

	if (!parser_expect(p, "("))
		return false;
	while (!parser_skip(p, ")")) {
		struct node *parameter = parser_node(p, NODE_KEYWORD);

		if ((parameter->value = parser_name(p)) == NULL ||
		    (parser_skip(p, "=") && (parameter->right = parse_expression(p)) == NULL) ||
		    (!parser_sees(p, ")") && !parser_expect(p, ",")))
			return false;
		tail = parser_append(tail, parameter);
	}
	return true;
}

static struct node *
parse_macro_body(struct parser *p, struct node *macro, const char *end)
{
	unsigned outer_names = p->special_names;

	p->special_names = 0;
	if (parse_function_body(p, macro, end) == NULL)
		return NULL;
	macro->flags = p->special_names;
	p->special_names |= outer_names;
	return macro;
}

static struct node *
parse_macro(struct parser *p, struct node *n)
{
	if ((n->value = parser_name(p)) == NULL || !parse_parameters(p, n))
		return NULL;
	return parse_macro_body(p, n, "endmacro");
}

static struct node *
parse_call_block(struct parser *p, struct node *n)
{
	n->left = parser_node(p, NODE_MACRO);
	n->left->value = value_text(p->arena, "caller");
	if ((parser_sees(p, "(") && !parse_parameters(p, n->left)) ||
	    (n->right = parse_expression(p)) == NULL)
		return NULL;
	if (n->right->kind != NODE_CALL)
		return parser_fail(p, "a call block needs a call, such as name()");
	return parse_macro_body(p, n->left, "endcall") != NULL ? n : NULL;
}

static struct node *
parse_block(struct parser *p, struct node *n)
{
	if ((n->value = parser_name(p)) == NULL)
		return NULL;
	for (const struct node *other = p->template->blocks; other != NULL; other = other->test)
		if (value_equal(other->value, n->value))
			return parser_fail(
			    p, "line %zu has a block of this name too", other->at.line);
	n->test = p->template->blocks;
	p->template->blocks = n;
	n->flags |= parser_skip(p, "scoped") ? FLAG_SCOPED : 0;
	n->flags |= parser_skip(p, "required") ? FLAG_REQUIRED : 0;
	if (parse_function_body(p, n, "endblock") == NULL)
		return NULL;
	parser_skip(p, n->value->str.ptr);
	return n;
}

static bool
skip_words(struct parser *p, const char *first, const char *second)
{
	if (!parser_sees(p, first) || !str_is(p->token[1].text, second))
		return false;
	p->token += 2;
	return true;
}

/* Returns whether "with context" or "without context" was there. */
static bool
parse_context(struct parser *p, struct node *n)
{
	if (skip_words(p, "with", "context"))
		n->flags |= FLAG_WITH_CONTEXT;
	else if (skip_words(p, "without", "context"))
		n->flags &= ~(unsigned)FLAG_WITH_CONTEXT;
	else
		return false;
	return true;
}

static struct node *
parse_include(struct parser *p, struct node *n)
{
	if ((n->right = parse_expression(p)) == NULL)
		return NULL;
	n->flags =
	    FLAG_WITH_CONTEXT | (skip_words(p, "ignore", "missing") ? FLAG_IGNORE_MISSING : 0);
	parse_context(p, n);
	return n;
}

static struct node *
parse_plain_name(struct parser *p)
{
	struct node *n = parser_node(p, NODE_NAME);

	n->value = parser_name(p);
	return n->value != NULL ? n : NULL;
}

static struct node *
parse_import(struct parser *p, struct node *n)
{
	if ((n->right = parse_expression(p)) == NULL || !parser_expect(p, "as") ||
	    (n->left = parse_plain_name(p)) == NULL)
		return NULL;
	parse_context(p, n);
	return n;
}

static struct node *
parse_from(struct parser *p, struct node *n)
{
	struct node **tail = &n->items;

	if ((n->right = parse_expression(p)) == NULL || !parser_expect(p, "import"))
		return NULL;
	do {
		if (parse_context(p, n))
			return n;
		if (p->token->kind == TOKEN_NAME && str_starts(p->token->text, "_"))
			return parser_fail(
			    p, "a name that starts with an underscore cannot be imported");
		struct node *item = parse_plain_name(p);
		if (item == NULL ||
		    (item->left = parser_skip(p, "as") ? parse_plain_name(p) : item) == NULL)
			return NULL;
		tail = parser_append(tail, item);
	} while (parser_skip(p, ","));
	parse_context(p, n);
	return n;
}

static const struct {
	const char *name;
	enum node_kind kind;
	struct node *(*parse)(struct parser *, struct node *);
} statements[] = {
	{ "autoescape", NODE_AUTOESCAPE, parse_autoescape },
	{ "block", NODE_BLOCK, parse_block },
	{ "break", NODE_BREAK, parse_loop_control },
	{ "call", NODE_CALL_BLOCK, parse_call_block },
	{ "continue", NODE_CONTINUE, parse_loop_control },
	{ "do", NODE_DO, parse_print },
	{ "extends", NODE_EXTENDS, parse_print },
	{ "filter", NODE_CAPTURE, parse_filter_block },
	{ "for", NODE_FOR, parse_for },
	{ "from", NODE_FROM, parse_from },
	{ "if", NODE_IF, parse_if },
	{ "import", NODE_IMPORT, parse_import },
	{ "include", NODE_INCLUDE, parse_include },
	{ "macro", NODE_MACRO, parse_macro },
	{ "print", NODE_PRINT, parse_print },
	{ "profile", NODE_IF, parse_profile },
	{ "set", NODE_SET, parse_set },
	{ "with", NODE_WITH, parse_with },
};

/* If the tag is `prefix` and a data format: takes its name, and returns that format's filter. */
static struct node *
parse_data_tag(struct parser *p, const char *prefix)
{
	struct str format = p->token->value->str;

	if (p->env->data_formats == NULL || !str_skip(&format, prefix) ||
	    !str_among(format.ptr, p->env->data_formats))
		return NULL;
	struct node *filter = parser_node(p, NODE_FILTER);
	filter->value = value_printf(p->arena, "load_%s", format.ptr);
	filter->builtin = builtin_find(p->env, BUILTIN_FILTER, filter->value->str.ptr);
	p->token++;
	return filter;
}

static struct node *
parse_statement(struct parser *p)
{
	if (p->token->kind != TOKEN_NAME)
		return parser_unexpected(p, "the name of a tag");
	const char *name = p->token->value->str.ptr;
	struct node *n = parser_node(p, NODE_IMPORT);

	for (size_t i = 0; i < COUNT_OF(statements); i++) {
		if (parser_skip(p, statements[i].name)) {
			n->kind = statements[i].kind;
			return statements[i].parse(p, n);
		}
	}
	if ((n->test = parse_data_tag(p, "import_")) != NULL)
		return parse_import(p, n);
	if ((n->right = parse_data_tag(p, "load_")) != NULL) {
		n->kind = NODE_CAPTURE;
		if (!parser_expect(p, "as") || (n->left = parse_target(p, false)) == NULL)
			return NULL;
		return parse_function_body(p, n, "endload");
	}

	struct spelling spelling = spell_start(name);
	if (p->depth == 0 && (str_starts(str_of(name), "end") || str_among(name, "else elif")))
		return parser_fail(p, "no block is open for this %s", name);
	for (size_t i = 0; i < COUNT_OF(statements); i++)
		spell_consider(&spelling, statements[i].name);
	spell_consider_words(p->arena, &spelling, "elif else endif endfor endset endmacro");
	parser_fail(p, "there is no tag '%s'", name);
	spell_suggest(&spelling, p->err);
	return NULL;
}

struct jinja_template *
jinja_parse(struct arena *ar, const struct jinja_env *env, const char *name, const char *file,
    struct str source, struct err *e)
{
	struct jinja_template *t = ARENA_NEW(ar, struct jinja_template);
	struct parser p = { .arena = ar, .err = e, .env = env, .template = t };

	t->name = name;
	t->file = file;
	t->source = lexer_normalize(ar, &env->syntax, source);
	p.token = lexer_scan(ar, &env->syntax, t->source, &p.failure, e);
	if (p.token != NULL && parse_pieces(&p, &t->body, ""))
		return t;
	err_prepend(e, "%s:%zu", file, p.failure.line);
	err_show_source(e, t->source, p.failure.offset);
	return NULL;
}
