/* Splits a template into tokens, with comments dropped and white space control applied. */
#ifndef THINCTL_JINJA_LEXER_H
#define THINCTL_JINJA_LEXER_H

#include <stddef.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/value.h"
#include "jinja/jinja.h"

enum token_kind {
	TOKEN_END,
	TOKEN_TEXT,
	TOKEN_VARIABLE_START,
	TOKEN_VARIABLE_END,
	TOKEN_BLOCK_START,
	TOKEN_BLOCK_END,
	TOKEN_NAME,
	TOKEN_STRING,
	TOKEN_NUMBER,
	TOKEN_OPERATOR,
};

struct position {
	size_t offset;
	size_t line;
};

struct token {
	enum token_kind kind;
	struct position at;
	struct str text; /* as written */
	struct value *value; /* of a text, name, string or number */
};

/* Converts all line ends to "\n", and drops the final one unless keep_trailing_newline is set. */
struct str lexer_normalize(struct arena *, const struct jinja_syntax *, struct str source);
/* The tokens end with TOKEN_END. On failure `*where` is the position of the fault. */
struct token *lexer_scan(struct arena *, const struct jinja_syntax *, struct str source,
    struct position *where, struct err *);

#endif
