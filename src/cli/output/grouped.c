/* The grouped outputter: each change or failure once, with the hosts that have it. */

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

/* Lines that a list of hosts may take on a terminal. Those of the exceptions matter more. */
#define USUAL_LIST_LINES 1
#define EXCEPTION_LIST_LINES 4
#define COLUMNS_MIN 40
#define BRIEF_LIST_MAX 30
/* Before a list of hosts, with room for the mark of an exception, and before the lines below it. */
#define MARGIN ((size_t)2)
#define INDENT ((size_t)6)

struct page {
	struct buf *out;
	const struct output_style *style;
};

static enum colour
verdict_colour(enum verdict verdict)
{
	if (verdict == VERDICT_CHANGED)
		return COLOUR_CYAN;
	return verdict >= VERDICT_FAILED ? COLOUR_RED : COLOUR_YELLOW;
}

static enum colour
line_colour(enum line_kind kind, enum verdict verdict)
{
	switch (kind) {
	case LINE_ADDED:
		return COLOUR_GREEN;
	case LINE_REMOVED:
		return COLOUR_RED;
	case LINE_WARNING:
		return COLOUR_YELLOW;
	case LINE_OWN:
		return COLOUR_MAGENTA;
	case LINE_HUNK:
	case LINE_NOTE:
		return COLOUR_FAINT;
	case LINE_COMMENT:
		return verdict >= VERDICT_FAILED ? COLOUR_RED : COLOUR_NONE;
	default:
		return COLOUR_NONE;
	}
}

static size_t
columns_of(const struct page *p)
{
	return p->style->columns > 0 ? MAX_OF(p->style->columns, COLUMNS_MIN) : SIZE_MAX / 8;
}

/* Breaks the text after one of the `breaks` where it would pass the terminal's edge. */
static void
add_wrapped(const struct page *p, enum colour colour, struct str text, size_t column, size_t indent,
    const char *breaks)
{
	for (;;) {
		size_t fits = utf8_offset(text, columns_of(p) - MIN_OF(columns_of(p), column));
		size_t end = fits;

		while (fits < text.len && end > 0 && strchr(breaks, text.ptr[end - 1]) == NULL)
			end--;
		if (end == 0 || end == text.len)
			break;
		output_paint(p->out, p->style, colour, str_trim_right(str_slice(text, 0, end)));
		buf_printf(p->out, "\n%*s", (int)indent, "");
		text = str_from(text, end);
		str_skip(&text, " ");
		column = indent;
	}
	output_paint(p->out, p->style, colour, text);
	buf_add_char(p->out, '\n');
}

static void
add_heading(const struct page *p, const struct section *s)
{
	struct str verdict = str_of(excerpt_verdict(s->verdict));

	output_paint(p->out, p->style, verdict_colour(s->verdict), verdict);
	buf_add_text(p->out, s->title.len > 0 ? ": " : ":");
	add_wrapped(p, COLOUR_BOLD, s->title, verdict.len + 2, verdict.len + 2, " ");
}

static void
add_hosts(const struct page *p, const struct section *s, const struct variant *v)
{
	struct arena *ar = p->out->arena;
	const char *count = excerpt_host_count(ar, s, v);
	size_t column = MARGIN + strlen(count) + strlen(": ");
	size_t lines =
	    v != s->variants || v->rare || s->verdict >= VERDICT_FAILED || p->style->lines == 0 ?
	    EXCEPTION_LIST_LINES :
	    USUAL_LIST_LINES;
	const char *list = host_list_fold(
	    ar, v->hosts, p->style->lines > 0 ? lines * (columns_of(p) - column) : SIZE_MAX);
	const char *label = str_printf(ar, "%-*s%s:", (int)MARGIN, v->rare ? "! " : "", count);

	output_paint(p->out, p->style, v->rare ? COLOUR_MAGENTA : COLOUR_NONE, str_of(label));
	buf_add_char(p->out, ' ');
	add_wrapped(p, v->rare ? COLOUR_MAGENTA : COLOUR_CYAN, str_of(list), strlen(label) + 1,
	    strlen(label) + 1, ",");
}

/* Comments and warnings are prose. All other lines keep their shape. */
static void
add_line(
    const struct page *p, const struct section *s, const struct shown_line *line, size_t column)
{
	add_wrapped(p, line_colour(line->kind, s->verdict), line->text, column, column + 2,
	    line->kind == LINE_COMMENT || line->kind == LINE_WARNING ? " " : "");
}

static void
add_form(const struct page *p, const struct section *s, const struct variant *v, size_t indent)
{
	const char *form = excerpt_form(s, v);

	if (form == NULL)
		return;
	buf_repeat(p->out, STR(" "), indent);
	add_wrapped(
	    p, COLOUR_FAINT, str_of(str_printf(p->out->arena, "%s:", form)), indent, indent, " ");
}

static void
add_variant(const struct page *p, const struct section *s, const struct variant *whole)
{
	struct variant v = excerpt_of(p->out->arena, s, whole, p->style->lines);

	add_hosts(p, s, whole);
	add_form(p, s, whole, INDENT);
	for (const struct shown_line *line = v.lines; line < v.lines + v.len; line++) {
		buf_repeat(p->out, STR(" "), line->text.len > 0 ? INDENT : 0);
		add_line(p, s, line, INDENT);
	}
}

static void
add_row(const struct page *p, const struct section *s, const struct variant *v, const char *list,
    size_t indent, size_t width)
{
	if (strlen(list) > width) {
		add_hosts(p, s, v);
		list = "";
	}
	for (size_t i = 0; i < v->len; i++, list = "") {
		const char *label = str_printf(p->out->arena, "%-*s%-*s  ", (int)indent,
		    v->rare && *list != '\0' ? "! " : "", (int)width, list);

		output_paint(
		    p->out, p->style, v->rare ? COLOUR_MAGENTA : COLOUR_CYAN, str_of(label));
		add_line(p, s, &v->lines[i], strlen(label));
	}
}

/*
 * A row for each brief variant, with its hosts on the left. The rows of a change are cut as a long
 * output is. Those of values and failures are what the operator came for, and so are exceptions.
 */
static void
add_brief_variants(const struct page *p, const struct section *s)
{
	struct arena *ar = p->out->arena;
	const char **lists = arena_array(ar, s->len, sizeof(*lists));
	size_t indent = s->variants->form == FORM_BRIEF ? MARGIN : INDENT;
	size_t limit =
	    s->verdict == VERDICT_RETURNED || s->verdict >= VERDICT_FAILED ? 0 : p->style->lines;
	size_t width = 0;
	size_t usual = 0;

	for (size_t i = 0; i < s->len; i++) {
		if (s->variants[i].form != FORM_BRIEF)
			continue;
		if (width == 0)
			add_form(p, s, &s->variants[i], MARGIN);
		lists[i] = host_list_fold(ar, s->variants[i].hosts, SIZE_MAX);
		width = MAX_OF(
		    width, strlen(lists[i]) <= BRIEF_LIST_MAX ? MAX_OF(strlen(lists[i]), 1) : 1);
		usual += !s->variants[i].rare;
	}
	for (size_t i = 0, row = 0; i < s->len; i++) {
		if (lists[i] == NULL)
			continue;
		if (s->variants[i].rare || output_keeps_line(row, usual, limit))
			add_row(p, s, &s->variants[i], lists[i], indent, width);
		else if (row == limit / 2)
			output_paint(p->out, p->style, COLOUR_FAINT,
			    str_of(str_printf(ar, "%*s[... %zu more rows ...]\n", (int)indent, "",
				usual - limit)));
		row++;
	}
}

static void
add_section(struct buf *out, const struct output_style *style, const struct section *s)
{
	struct page p = { out, style };

	if (s->verdict != VERDICT_RETURNED)
		add_heading(&p, s);
	if (s->variants->form != FORM_BRIEF)
		add_variant(&p, s, s->variants);
	add_brief_variants(&p, s);
	for (const struct variant *v = s->variants + 1; v < s->variants + s->len; v++)
		if (v->form != FORM_BRIEF)
			add_variant(&p, s, v);
}

void
output_grouped(struct buf *out, const struct output_style *style, const struct groups *g)
{
	struct sections all = groups_arrange(out->arena, g);
	const char *totals = excerpt_totals(out->arena, g, all);

	for (size_t i = 0; i < all.len; i++) {
		buf_add_text(out, i > 0 ? "\n" : "");
		add_section(out, style, &all.items[i]);
	}
	if (totals != NULL)
		buf_printf(out, "%s%s\n", all.len > 0 ? "\n" : "", totals);
}
