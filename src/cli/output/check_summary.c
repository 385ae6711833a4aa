#include <stdint.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "cli/output/check_summary.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"

struct row {
	struct str name;
	const struct value *gap;
};

struct check_summary *
check_summary_new(struct arena *ar)
{
	struct check_summary *s = ARENA_NEW(ar, struct check_summary);

	*s = (struct check_summary){ .arena = ar, .missing = dict_new(ar) };
	return s;
}

void
check_summary_count(struct check_summary *s, const struct value *report)
{
	const struct value *missing = dict_get(report, "missing");

	if (!value_is(missing, VALUE_DICT)) {
		s->unchecked++;
		return;
	}
	s->hosts++;
	s->partial += value_truthy(dict_get(report, "not_checked"));
	s->states += (size_t)dict_int(report, "states", 0);
	s->native += list_of(s->arena, dict_get(report, "native"))->len;
	s->python += list_of(s->arena, dict_get(report, "python"))->len;
	for (size_t i = 0; i < missing->len; i++) {
		struct value *gap = dict_ensure(s->missing, missing->keys[i]->str.ptr, VALUE_DICT);

		dict_set_int(gap, "count",
		    dict_int(gap, "count", 0) + dict_int(missing->items[i], "count", 0));
		dict_set_int(gap, "hosts", dict_int(gap, "hosts", 0) + 1);
		dict_set_text(gap, "would_serve", dict_text(missing->items[i], "would_serve"));
	}
}

/* The most frequent comes first. */
static int
compare_rows(const void *first, const void *second)
{
	const struct row *a = first;
	const struct row *b = second;
	int64_t more = dict_int(a->gap, "count", 0) - dict_int(b->gap, "count", 0);

	if (more == 0)
		return str_compare(a->name, b->name);
	return more > 0 ? -1 : 1;
}

static void
show_missing(struct buf *out, const struct value *missing)
{
	struct row *rows = arena_array(out->arena, missing->len, sizeof(*rows));
	size_t width = STR("missing").len;

	for (size_t i = 0; i < missing->len; i++) {
		rows[i] = (struct row){ missing->keys[i]->str, missing->items[i] };
		width = MAX_OF(width, rows[i].name.len);
	}
	qsort(rows, missing->len, sizeof(*rows), compare_rows);
	buf_printf(out, "%-*s  times  hosts  what would serve\n", (int)width, "missing");
	for (const struct row *row = rows; row < rows + missing->len; row++) {
		utf8_add_for_terminal(out,
		    str_of(str_printf(out->arena, "%-*s  %5jd  %5jd  %s", (int)width, row->name.ptr,
			(intmax_t)dict_int(row->gap, "count", 0),
			(intmax_t)dict_int(row->gap, "hosts", 0),
			dict_text(row->gap, "would_serve"))));
		buf_add_char(out, '\n');
	}
}

void
check_summary_show(struct buf *out, const struct check_summary *s)
{
	if (s->hosts == 0)
		return;
	buf_printf(out, "\nStates on %zu host%s: %zu native, %zu in Python, %zu missing something.",
	    s->hosts, s->hosts == 1 ? "" : "s", s->native, s->python,
	    s->states - s->native - s->python);
	if (s->unchecked > 0)
		buf_printf(out, " %zu more could not be checked.", s->unchecked);
	buf_add_char(out, '\n');
	if (s->partial > 0)
		buf_printf(out,
		    "Not checked in full: %zu host%s, for which the tree needs a login.\n",
		    s->partial, s->partial == 1 ? "" : "s");
	if (s->missing->len > 0)
		show_missing(out, s->missing);
}

struct value *
check_summary_findings(struct arena *ar, struct value *report)
{
	static const char *const kinds[][2] = { { "errors", "Error" },
		{ "not_checked", "Not checked" }, { "warnings", "Warning" } };
	struct buf text = buf_new(ar);

	if (!value_is(dict_get(report, "missing"), VALUE_DICT))
		return report;
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		const struct value *findings = list_of(ar, dict_get(report, kinds[i][0]));

		for (size_t k = 0; k < findings->len; k++) {
			buf_separate(&text, "\n");
			buf_printf(
			    &text, "%s: %s", kinds[i][1], value_show_text(ar, findings->items[k]));
		}
	}
	return text.len > 0 ? value_from_buf(&text) : value_text(ar, "No errors or warnings");
}
