#include <ctype.h>
#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/value.h"
#include "jinja/jinja.h"
#include "jinja/lexer.h"
#include "jinja/literal.h"

#define BLANKS " \t\v\f"

enum tag_kind {
	TAG_NONE,
	TAG_VARIABLE,
	TAG_BLOCK,
	TAG_COMMENT,
	TAG_LINE_STATEMENT,
	TAG_LINE_COMMENT,
};

struct lexer {
	struct arena *arena;
	struct err *err;
	struct jinja_syntax syntax;
	struct str source;
	struct str rest;
	struct position counted; /* lines are counted up to here */
	struct position *failure;
	struct token *tokens;
	size_t len;
	size_t capacity;
};

/* The start of a tag, `distance` bytes ahead. */
struct tag {
	enum tag_kind kind;
	size_t distance;
	size_t size;
	char control; /* '-', '+' or 0 */
};

struct str
lexer_normalize(struct arena *ar, const struct jinja_syntax *syntax, struct str source)
{
	char *text = str_dup(ar, source);
	size_t len = 0;

	for (size_t i = 0; i < source.len; i++)
		if (text[i] != '\r' || text[i + 1] != '\n')
			text[len++] = (char)(text[i] == '\r' ? '\n' : text[i]);
	if (!syntax->keep_trailing_newline && len > 0 && text[len - 1] == '\n')
		len--;
	text[len] = '\0';
	return (struct str){ text, len };
}

/* Lines are counted onwards from the last call, so `place` must never move back. */
static struct position
position_of(struct lexer *l, const char *place)
{
	for (; l->source.ptr + l->counted.offset < place; l->counted.offset++)
		l->counted.line += l->source.ptr[l->counted.offset] == '\n';
	return l->counted;
}

static void
add_token(struct lexer *l, enum token_kind kind, struct str text, struct value *value)
{
	l->tokens = arena_reserve(l->arena, l->tokens, l->len, &l->capacity, sizeof(*l->tokens));
	l->tokens[l->len++] = (struct token){ kind, position_of(l, text.ptr), text, value };
}

static struct str
take(struct lexer *l, size_t size)
{
	struct str taken = str_slice(l->rest, 0, size);

	l->rest = str_from(l->rest, size);
	return taken;
}

static void
skip_space(struct str *s)
{
	for (size_t at = 0; s->len > 0 && utf8_is_space(utf8_next(*s, &at)); at = 0)
		*s = str_from(*s, at);
}

/* How many blanks stand before `distance`, without going before the unread text. */
static size_t
blanks_before(const struct lexer *l, size_t distance)
{
	size_t start = distance;

	while (start > 0 && str_only(str_slice(l->rest, start - 1, start), BLANKS))
		start--;
	return distance - start;
}

static bool
starts_line(const struct lexer *l, size_t distance)
{
	const char *place = l->rest.ptr + distance;

	return place == l->source.ptr || place[-1] == '\n';
}

/* Keeps the longest opening that starts at `tag->distance`. */
static void
try_opening(const struct lexer *l, struct tag *tag, enum tag_kind kind, const char *opening)
{
	if (opening == NULL || *opening != l->rest.ptr[tag->distance] ||
	    strlen(opening) <= tag->size || !str_starts(str_from(l->rest, tag->distance), opening))
		return;
	if (kind == TAG_LINE_STATEMENT &&
	    !starts_line(l, tag->distance - blanks_before(l, tag->distance)))
		return;
	tag->kind = kind;
	tag->size = strlen(opening);
}

static struct tag
find_tag(const struct lexer *l)
{
	struct tag tag = { 0 };

	for (; tag.distance < l->rest.len; tag.distance++) {
		try_opening(l, &tag, TAG_VARIABLE, l->syntax.variable_start);
		try_opening(l, &tag, TAG_BLOCK, l->syntax.block_start);
		try_opening(l, &tag, TAG_COMMENT, l->syntax.comment_start);
		try_opening(l, &tag, TAG_LINE_STATEMENT, l->syntax.line_statement_prefix);
		try_opening(l, &tag, TAG_LINE_COMMENT, l->syntax.line_comment_prefix);
		if (tag.kind != TAG_NONE)
			break;
	}
	struct str next = str_slice(l->rest, tag.distance + tag.size, tag.distance + tag.size + 1);
	if (str_only(next, "+-")) {
		tag.control = next.ptr[0];
		tag.size++;
	}
	return tag;
}

/* Takes the text before a tag, without the white space that the tag strips. */
static void
take_text(struct lexer *l, struct tag tag)
{
	size_t blanks = blanks_before(l, tag.distance);
	bool alone = starts_line(l, tag.distance - blanks);
	struct str text = take(l, tag.distance);
	bool strips = l->syntax.lstrip_blocks && alone && tag.control != '+' &&
	    (tag.kind == TAG_BLOCK || tag.kind == TAG_COMMENT);

	if (strips || tag.kind == TAG_LINE_STATEMENT || tag.kind == TAG_LINE_COMMENT)
		text.len -= blanks;
	for (size_t end = text.len;
	     tag.control == '-' && end > 0 && utf8_is_space(utf8_previous(text, &end));)
		text.len = end;
	if (text.len == 0)
		return;
	const char *newline = l->syntax.newline_sequence;
	add_token(l, TOKEN_TEXT, text,
	    newline == NULL ? value_str(l->arena, text) :
			      value_text(l->arena, str_replace(l->arena, text, "\n", newline)));
}

/* Takes `closing` and the white space that it removes off `*s`, if it is there. */
static bool
take_closing(struct str *s, const char *closing, bool trim)
{
	struct str after_control = str_from(*s, 1);

	if (str_only(str_slice(*s, 0, 1), "+-") && str_skip(&after_control, closing)) {
		if (s->ptr[0] == '-')
			skip_space(&after_control);
		*s = after_control;
		return true;
	}
	if (!str_skip(s, closing))
		return false;
	if (trim)
		str_skip(s, "\n");
	return true;
}

/* Takes the rest of a block tag that holds only `word`. */
static bool
take_bare_tag(const struct lexer *l, struct str *s, const char *word, bool trim)
{
	struct str rest = *s;

	skip_space(&rest);
	if (!str_skip(&rest, word))
		return false;
	skip_space(&rest);
	if (!take_closing(&rest, l->syntax.block_end, trim))
		return false;
	*s = rest;
	return true;
}

static int
take_raw(struct lexer *l)
{
	struct str rest = l->rest;
	struct str before;

	while (str_cut(rest, l->syntax.block_start, &before, &rest)) {
		struct tag tag = { .kind = TAG_BLOCK,
			.distance = (size_t)(before.ptr + before.len - l->rest.ptr) };
		struct str after = rest;

		if (str_skip(&after, "-") || str_skip(&after, "+"))
			tag.control = rest.ptr[0];
		if (take_bare_tag(l, &after, "endraw", l->syntax.trim_blocks)) {
			take_text(l, tag);
			l->rest = after;
			return 0;
		}
	}
	return err_set(l->err, "this raw block has no endraw");
}

static int
take_comment(struct lexer *l)
{
	size_t end = str_find(l->rest, str_of(l->syntax.comment_end));

	if (end == STR_NOT_FOUND)
		return err_set(l->err,
		    "this comment has no closing %s; if it is not meant as one, put it in a raw "
		    "block",
		    l->syntax.comment_end);
	take(l, end - (end > 0 && str_only(str_slice(l->rest, end - 1, end), "+-")));
	take_closing(&l->rest, l->syntax.comment_end, l->syntax.trim_blocks);
	return 0;
}

static size_t
name_length(struct str s)
{
	size_t len = 0;

	while (len < s.len) {
		size_t next = len;
		uint32_t c = utf8_next(s, &next);

		if (c < 0x80 ? !isalnum((int)c) && c != '_' :
			       !utf8_is_printable(c) || (c >= 0x2000 && c < 0x2100))
			break;
		len = next;
	}
	return len;
}

static size_t
operator_length(struct str s)
{
	static const char *const pairs[] = { "//", "**", "==", "!=", "<=", ">=" };

	for (size_t i = 0; i < COUNT_OF(pairs); i++)
		if (str_starts(s, pairs[i]))
			return 2;
	return str_only(str_slice(s, 0, 1), "+-/*%~[](){}<>=.:|,;");
}

static int
take_word(struct lexer *l, size_t *open_brackets)
{
	struct str start = l->rest;
	char first = start.ptr[0];
	size_t len;

	*l->failure = position_of(l, start.ptr);
	if (isdigit((unsigned char)first) || first == '"' || first == '\'') {
		bool number = isdigit((unsigned char)first);
		struct value *v = number ?
		    literal_number(l->arena, &l->rest, start.ptr[-1] == '.', l->err) :
		    literal_string(l->arena, &l->rest, l->err);

		if (v == NULL)
			return -1;
		add_token(l, number ? TOKEN_NUMBER : TOKEN_STRING,
		    str_slice(start, 0, start.len - l->rest.len), v);
	} else if ((len = name_length(start)) > 0) {
		add_token(
		    l, TOKEN_NAME, take(l, len), value_str(l->arena, str_slice(start, 0, len)));
	} else if ((len = operator_length(start)) > 0) {
		*open_brackets += strchr("([{", first) != NULL;
		*open_brackets -= strchr(")]}", first) != NULL && *open_brackets > 0;
		add_token(l, TOKEN_OPERATOR, take(l, len), NULL);
	} else {
		return err_set(l->err, "the character '%.*s' has no meaning here",
		    STR_ARG(str_slice(start, 0, utf8_offset(start, 1))));
	}
	return 0;
}

/* A line statement ends at the end of its line, and also consumes the blank lines after it. */
static bool
take_line_end(struct lexer *l)
{
	struct str after = l->rest;

	skip_space(&after);
	size_t newline = str_find_last(str_slice(l->rest, 0, l->rest.len - after.len), STR("\n"));
	if (after.len > 0 && newline == STR_NOT_FOUND)
		return false;
	l->rest = after.len == 0 ? after : str_from(l->rest, newline + 1);
	return true;
}

static int
take_code(struct lexer *l, enum tag_kind kind)
{
	bool variable = kind == TAG_VARIABLE;
	const char *closing = variable ? l->syntax.variable_end : l->syntax.block_end;
	struct position opened = *l->failure;
	size_t open_brackets = 0;

	for (;;) {
		if (kind != TAG_LINE_STATEMENT)
			skip_space(&l->rest);
		struct str here = str_slice(l->rest, 0, strlen(closing));
		if (open_brackets == 0 &&
		    (kind == TAG_LINE_STATEMENT ?
			    take_line_end(l) :
			    take_closing(&l->rest, closing, !variable && l->syntax.trim_blocks))) {
			add_token(l, variable ? TOKEN_VARIABLE_END : TOKEN_BLOCK_END, here, NULL);
			return 0;
		}
		skip_space(&l->rest);
		if (l->rest.len == 0 ||
		    (open_brackets > 0 && !variable && str_starts(l->rest, "%}")))
			break;
		if (take_word(l, &open_brackets) < 0)
			return -1;
	}
	*l->failure = opened;
	if (open_brackets > 0)
		return err_set(l->err, "a bracket in this tag is not closed");
	return err_set(l->err, "this tag has no closing %s", closing);
}

static int
take_tag(struct lexer *l, struct tag tag)
{
	struct str opening = take(l, tag.size);

	*l->failure = position_of(l, opening.ptr);
	if (tag.kind == TAG_COMMENT)
		return take_comment(l);
	if (tag.kind == TAG_LINE_COMMENT) {
		take(l, str_find(l->rest, STR("\n")));
		return 0;
	}
	if (tag.kind == TAG_BLOCK && take_bare_tag(l, &l->rest, "raw", false))
		return take_raw(l);
	add_token(
	    l, tag.kind == TAG_VARIABLE ? TOKEN_VARIABLE_START : TOKEN_BLOCK_START, opening, NULL);
	return take_code(l, tag.kind);
}

static void
default_to(const char **delimiter, const char *fallback)
{
	if (*delimiter == NULL || **delimiter == '\0')
		*delimiter = fallback;
}

/* What stands before the header is plain text. */
static void
skip_header(struct lexer *l)
{
	take_text(l, (struct tag){ .distance = str_find(l->rest, str_of(l->syntax.header)) });
	take(l, strlen(l->syntax.header));
	str_skip(&l->rest, "\n");
}

struct token *
lexer_scan(struct arena *ar, const struct jinja_syntax *syntax, struct str source,
    struct position *where, struct err *e)
{
	struct lexer l = { .arena = ar,
		.err = e,
		.syntax = *syntax,
		.source = source,
		.rest = source,
		.counted = { .line = 1 },
		.failure = where };

	default_to(&l.syntax.block_start, "{%");
	default_to(&l.syntax.block_end, "%}");
	default_to(&l.syntax.variable_start, "{{");
	default_to(&l.syntax.variable_end, "}}");
	default_to(&l.syntax.comment_start, "{#");
	default_to(&l.syntax.comment_end, "#}");
	if (l.syntax.header != NULL)
		skip_header(&l);
	while (l.rest.len > 0) {
		struct tag tag = find_tag(&l);

		take_text(&l, tag);
		if (tag.kind != TAG_NONE && take_tag(&l, tag) < 0)
			return NULL;
	}
	add_token(&l, TOKEN_END, l.rest, NULL);
	return l.tokens;
}
