/*
 * The markdown outputter: the groups as a pull request's comment. Text from users and hosts is only
 * ever put in code, where it cannot be a link, a mention or HTML.
 */

#include <stdint.h>
#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "cli/output/excerpt.h"
#include "cli/output/grouping/groups.h"
#include "cli/output/grouping/host_list.h"
#include "cli/output/output.h"
#include "data/value.h"

/* GitHub takes 65,536 characters. This leaves room for a few lines of the user's own. */
#define COMMENT_MAX 64000
#define LAST_NOTE_MAX 200

/* Tried in this order, until the comment fits. */
static const struct limits {
	size_t lines; /* 0: all */
	size_t characters; /* of a line, a title or a list of hosts */
} attempts[] = { { 0, SIZE_MAX }, { 400, 2000 }, { 100, 500 }, { 30, 300 }, { 10, 200 } };

static size_t
longest_backticks(struct str text)
{
	size_t longest = 0;

	for (size_t i = 0, run = 0; i < text.len; i++) {
		run = text.ptr[i] == '`' ? run + 1 : 0;
		longest = MAX_OF(longest, run);
	}
	return longest;
}

static void
add_shortened(struct buf *out, struct str text, const struct limits *limits)
{
	size_t end = utf8_offset(text, limits->characters);

	buf_add(out, str_slice(text, 0, end));
	buf_add_text(out, end < text.len ? " [...]" : "");
}

static void
add_code(struct buf *out, struct str whole, const struct limits *limits)
{
	struct buf text = buf_new(out->arena);

	add_shortened(&text, whole, limits);
	size_t ticks = longest_backticks(buf_str(&text)) + 1;

	buf_repeat(out, STR("`"), ticks);
	buf_printf(out, ticks > 1 ? " %s " : "%s", buf_text(&text));
	buf_repeat(out, STR("`"), ticks);
}

static void
add_block(struct buf *out, const struct variant *v, const struct limits *limits)
{
	struct buf text = buf_new(out->arena);
	bool is_diff = false;

	for (const struct shown_line *line = v->lines; line < v->lines + v->len; line++)
		is_diff |= line->kind == LINE_ADDED || line->kind == LINE_REMOVED;
	for (const struct shown_line *line = v->lines; line < v->lines + v->len; line++) {
		/* A list's dash must not look like a removed line. */
		if (is_diff && (line->kind == LINE_PLAIN || line->kind == LINE_COMMENT))
			buf_add_char(&text, ' ');
		add_shortened(&text, line->text, limits);
		buf_add_char(&text, '\n');
	}
	size_t ticks = MAX_OF(longest_backticks(buf_str(&text)) + 1, 3);

	buf_add_char(out, '\n');
	buf_repeat(out, STR("`"), ticks);
	buf_printf(out, "%s\n%s", is_diff ? "diff" : "text", buf_text(&text));
	buf_repeat(out, STR("`"), ticks);
	buf_add_char(out, '\n');
}

static struct str
variant_text(
    struct arena *ar, const struct section *s, const struct variant *v, const struct limits *limits)
{
	struct variant cut = excerpt_of(ar, s, v, limits->lines);
	struct buf out = buf_new(ar);

	buf_printf(&out, v->rare ? "\n:warning: **%s:** " : "\n%s: ", excerpt_host_count(ar, s, v));
	add_code(&out, str_of(host_list_fold(ar, v->hosts, limits->characters)), limits);
	if (excerpt_form(s, v) != NULL)
		buf_printf(&out, ", %s", excerpt_form(s, v));
	buf_add_char(&out, '\n');
	if (cut.len > 0)
		add_block(&out, &cut, limits);
	return buf_str(&out);
}

static struct str
heading_text(struct arena *ar, const struct section *s, const struct limits *limits)
{
	struct buf out = buf_new(ar);

	if (s->verdict == VERDICT_RETURNED)
		return STR("");
	buf_printf(&out, "\n#### %s%s", s->verdict >= VERDICT_FAILED ? ":x: " : "",
	    excerpt_verdict(s->verdict));
	if (s->title.len > 0) {
		buf_add_text(&out, ": ");
		add_code(&out, s->title, limits);
	}
	buf_add_char(&out, '\n');
	return buf_str(&out);
}

/* Who gets room first: a failure, an exception, a state's usual case, and then the rest. */
enum claim {
	CLAIM_FAILURE,
	CLAIM_RARE,
	CLAIM_USUAL,
	CLAIM_OTHER,
	CLAIM_COUNT
};

static enum claim
claim_of(const struct section *s, const struct variant *v)
{
	if (v != s->variants)
		return v->rare ? CLAIM_RARE : CLAIM_OTHER;
	if (s->verdict >= VERDICT_FAILED)
		return CLAIM_FAILURE;
	return s->variants[s->len - 1].rare ? CLAIM_RARE : CLAIM_USUAL;
}

/* Adds the section's variants of one claim that fit in `*room`. Returns how many do not. */
static size_t
add_claim(struct buf *out, const struct section *s, enum claim claim, const struct limits *limits,
    size_t *room)
{
	size_t left_out = 0;

	for (const struct variant *v = s->variants; v < s->variants + s->len; v++) {
		if (claim_of(s, v) != claim)
			continue;
		struct arena *ar = arena_new();
		struct str heading = out->len == 0 ? heading_text(ar, s, limits) : STR("");
		struct str text = variant_text(ar, s, v, limits);

		if (heading.len + text.len <= *room && (v == s->variants || out->len > 0)) {
			buf_add(out, heading);
			buf_add(out, text);
			*room -= heading.len + text.len;
		} else {
			left_out++;
		}
		arena_free(ar);
	}
	return left_out;
}

/* Readers of a page begin at its top, so failures come first. Returns the groups left out. */
static size_t
add_sections(struct buf *out, struct sections all, const struct limits *limits, size_t room)
{
	struct arena *ar = arena_new();
	struct buf *texts = arena_array(ar, all.len, sizeof(*texts));
	size_t left_out = 0;

	for (size_t i = 0; i < all.len; i++)
		texts[i] = buf_new(ar);
	for (enum claim claim = 0; claim < CLAIM_COUNT; claim++)
		for (size_t i = 0; i < all.len; i++)
			left_out += add_claim(&texts[i], &all.items[i], claim, limits, &room);
	for (size_t i = 0; i < all.len; i++)
		if (all.items[i].verdict >= VERDICT_FAILED)
			buf_add(out, buf_str(&texts[i]));
	for (size_t i = 0; i < all.len; i++)
		if (all.items[i].verdict < VERDICT_FAILED)
			buf_add(out, buf_str(&texts[i]));
	arena_free(ar);
	return left_out;
}

void
output_markdown(struct buf *out, const struct output_style *style, const struct groups *g)
{
	const struct limits *last = &attempts[COUNT_OF(attempts) - 1];
	const struct limits *limits = attempts;
	struct sections all = groups_arrange(out->arena, g);
	const char *totals = excerpt_totals(out->arena, g, all);
	struct buf command = buf_new(out->arena);
	size_t start = out->len;
	size_t left_out;

	utf8_add_for_terminal(
	    &command, str_of(str_replace(out->arena, str_of(style->function), "\n", " ")));
	buf_add_text(out, "### thinctl ");
	add_code(out, command.len > 0 ? buf_str(&command) : STR("results"), last);
	buf_printf(out, " on %zu host%s\n", g->hosts->len, g->hosts->len == 1 ? "" : "s");
	if (totals != NULL)
		buf_printf(out, "\n%s.\n", totals);
	for (struct str line, rest = str_of(style->note != NULL ? style->note : "");
	     str_next_line(&rest, &line);) {
		buf_add_char(out, '\n');
		add_code(out, line, attempts);
		buf_add_char(out, '\n');
	}
	size_t head = out->len;
	size_t room = COMMENT_MAX - LAST_NOTE_MAX - (head - start);

	while ((left_out = add_sections(out, all, limits, room)) > 0 && limits < last) {
		buf_truncate(out, head);
		limits++;
	}
	if (limits > attempts)
		buf_add_text(out, "\n_This was shortened to fit in a comment");
	if (left_out > 0)
		buf_printf(out, ", and lacks %zu of its groups", left_out);
	if (limits > attempts)
		buf_add_text(out, ". `--out=grouped` prints all of it._\n");
}
