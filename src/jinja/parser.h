/* What the parsers of expressions and of statements share. A function that fails returns NULL. */
#ifndef THINCTL_JINJA_PARSER_H
#define THINCTL_JINJA_PARSER_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"
#include "jinja/ast.h"
#include "jinja/jinja.h"
#include "jinja/lexer.h"

struct parser {
	struct arena *arena;
	struct err *err;
	const struct jinja_env *env;
	struct jinja_template *template;
	const struct token *token;
	struct position failure;
	size_t depth;
	size_t loop_depth;
	unsigned special_names; /* FLAG_VARARGS and the like, for names the current macro uses */
};

/* Appends a node to a list, and returns the list's new tail. */
struct node **parser_append(struct node **tail, struct node *);
struct node *parser_node(struct parser *, enum node_kind) NONNULL_RESULT;
/* `word` is a name or an operator. */
bool parser_sees(const struct parser *, const char *word);
bool parser_skip(struct parser *, const char *word);
bool parser_expect(struct parser *, const char *word);
struct value *parser_name(struct parser *);
/* Each fails at the current token. */
void *parser_fail(struct parser *, const char *fmt, ...) PRINTF_LIKE(2, 3);
void *parser_unexpected(struct parser *, const char *wanted);
/* Enters a bracket or a block; the caller lowers `depth` again. */
bool parser_enter(struct parser *);

struct node *parse_expression(struct parser *);
/* Parses expressions separated by commas. `conditions` says whether they may contain "a if b". */
struct node *parse_tuple(struct parser *, bool conditions);
/* Parses an assignment's target: a name, a tuple of targets or, with `attributes`, "ns.name". */
struct node *parse_target(struct parser *, bool attributes);
/* A filter's name and arguments, applied to `input`, and the filters after it. */
struct node *parse_filters(struct parser *, struct node *input);

#endif
