/* The filters that arrange text in lines and columns. */

#include "base/buf.h"
#include "base/err.h"
#include "base/regex.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/pprint.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/library.h"
#include "jinja/library/text.h"
#include "jinja/runtime.h"

/* A place where Python's textwrap may break a line: white space, a dash, or a word's hyphen. */
#define BREAK_AT_SPACES "[\\t-\\r ]+|[^\\t-\\r ]+"
#define BREAK_AT_HYPHENS \
	"[\\t-\\r ]+|(?<=[\\w!\"'&.,?])-{2,}(?=\\w)|[^\\t-\\r ]+?(?:" \
	"-(?:(?<=[^\\d\\W]{2}-)|(?<=[^\\d\\W]-[^\\d\\W]-))(?=[^\\d\\W]-?[^\\d\\W])|" \
	"(?=[\\t-\\r ]|$)|(?<=[\\w!\"'&.,?])(?=-{2,}\\w))"

struct wrapper {
	struct jinja *jinja;
	struct regex *chunks;
	size_t width;
	bool break_long_words;
	bool break_on_hyphens;
	struct str line_end;
	struct buf out;
	bool started; /* the paragraph has a line */
	struct buf line;
	size_t columns;
	size_t last_chunk; /* where it starts in the line */
};

static struct value *
filter_center(struct builtin_call *c)
{
	return text_pad(c->jinja, c->arg[0], builtin_int(c->arg[1], 80), STR(" "), SIDE_BOTH);
}

static struct value *
filter_indent(struct builtin_call *c)
{
	struct value *margin = c->arg[1];
	struct buf ended = buf_new(c->arena);
	struct buf out = buf_new(c->arena);
	int64_t width = 4;

	if (margin != NULL && margin->kind != VALUE_STR && !value_as_int(margin, &width))
		return err_null(c->err, "indent: the width must be a number or a text");
	if (!value_is(margin, VALUE_STR))
		margin = text_pad(c->jinja, value_text(c->arena, ""), width, STR(" "), SIDE_LEFT);
	buf_add(&ended, c->arg[0]->str);
	buf_add_char(&ended, '\n');
	const struct value *lines =
	    margin == NULL ? NULL : text_lines(c->jinja, value_from_buf(&ended), false);
	if (lines == NULL ||
	    jinja_check_text(
		c->jinja, (double)ended.len + (double)lines->len * (double)margin->str.len) < 0)
		return NULL;
	for (size_t i = 0; i < lines->len; i++) {
		struct str line = lines->items[i]->str;
		bool indented =
		    i == 0 ? value_truthy(c->arg[2]) : line.len > 0 || value_truthy(c->arg[3]);

		buf_add_text(&out, i > 0 ? "\n" : "");
		buf_add(&out, indented ? margin->str : STR(""));
		buf_add(&out, line);
	}
	return text_like(c->arena, c->arg[0], buf_str(&out));
}

static bool
is_blank(struct str s)
{
	for (size_t at = 0; at < s.len;)
		if (!utf8_is_space(utf8_next(s, &at)))
			return false;
	return true;
}

static void
add_chunk(struct wrapper *w, struct str chunk)
{
	w->last_chunk = w->line.len;
	w->columns += utf8_length(chunk);
	buf_add(&w->line, chunk);
}

static int
end_line(struct wrapper *w)
{
	if (is_blank(str_from(buf_str(&w->line), w->last_chunk)))
		buf_truncate(&w->line, w->last_chunk);
	if (w->line.len > 0 && w->started && text_add(w->jinja, &w->out, w->line_end) < 0)
		return -1;
	w->started |= w->line.len > 0;
	buf_add(&w->out, buf_str(&w->line));
	buf_truncate(&w->line, 0);
	w->columns = w->last_chunk = 0;
	return 0;
}

/* For a word that is too long for any line: the part that fits on the current line. */
static struct str
start_of_long_word(const struct wrapper *w, struct str word)
{
	if (!w->break_long_words)
		return w->line.len == 0 ? word : STR("");
	struct str start = str_slice(word, 0, utf8_offset(word, w->width - w->columns));
	size_t hyphen = w->break_on_hyphens ? str_find_last(start, STR("-")) : STR_NOT_FOUND;

	if (hyphen != STR_NOT_FOUND && !str_only(str_slice(start, 0, hyphen + 1), "-"))
		start.len = hyphen + 1;
	return start;
}

static int
place_chunk(struct wrapper *w, struct str chunk)
{
	while (chunk.len > 0 && !(w->started && w->line.len == 0 && is_blank(chunk))) {
		if (utf8_offset(chunk, w->width - w->columns) == chunk.len) {
			add_chunk(w, chunk);
			break;
		}
		if (utf8_offset(chunk, w->width) < chunk.len) {
			struct str start = start_of_long_word(w, chunk);

			if (start.len > 0 || w->break_long_words)
				add_chunk(w, start);
			chunk = str_from(chunk, start.len);
		}
		if (end_line(w) < 0)
			return -1;
	}
	return 0;
}

static int
wrap_paragraph(struct wrapper *w, struct str text)
{
	struct str chunk;
	int found = regex_search(w->chunks, text, 0, w->jinja->err);

	w->started = false;
	for (; found > 0; found = regex_search_again(w->chunks, w->jinja->err))
		if (regex_group(w->chunks, 0, &chunk) && place_chunk(w, chunk) < 0)
			return -1;
	return found < 0 ? -1 : end_line(w);
}

static struct value *
filter_wordwrap(struct builtin_call *c)
{
	const char *newline = c->jinja->env->syntax.newline_sequence;
	const struct value *paragraphs = text_lines(c->jinja, c->arg[0], false);
	struct wrapper w = { .jinja = c->jinja,
		.width = (size_t)builtin_int(c->arg[1], 79),
		.break_long_words = c->arg[2] == NULL || value_truthy(c->arg[2]),
		.break_on_hyphens = c->arg[4] == NULL || value_truthy(c->arg[4]),
		.line_end = builtin_str(c->arg[3], newline != NULL ? newline : "\n"),
		.out = buf_new(c->arena),
		.line = buf_new(c->arena) };

	if (builtin_int(c->arg[1], 1) < 1)
		return err_null(c->err, "wordwrap: the width must be at least 1");
	w.chunks = regex_compile(
	    c->arena, str_of(w.break_on_hyphens ? BREAK_AT_HYPHENS : BREAK_AT_SPACES), 0, c->err);
	if (paragraphs == NULL || w.chunks == NULL)
		return NULL;
	for (size_t i = 0; i < paragraphs->len; i++)
		if ((i > 0 && text_add(c->jinja, &w.out, w.line_end) < 0) ||
		    wrap_paragraph(&w, paragraphs->items[i]->str) < 0)
			return NULL;
	return value_from_buf(&w.out);
}

struct value *
library_pprint(struct builtin_call *c)
{
	struct buf out = buf_new(c->arena);

	if (value_pprint(&out, c->arg[0], c->err) < 0 ||
	    jinja_check_text(c->jinja, (double)out.len) < 0)
		return NULL;
	return value_from_buf(&out);
}

const struct jinja_builtin library_layout_filters[] = {
	{ "center", "value:t width:i?", filter_center, 0 },
	{ "indent", "s:s width? first? blank?", filter_indent, 0 },
	{ "pprint", "value:u", library_pprint, 0 },
	{ "wordwrap", "s:s width:i? break_long_words? wrapstring:s? break_on_hyphens?",
	    filter_wordwrap, 0 },
	{ 0 },
};
