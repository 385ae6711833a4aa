#include <ctype.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/line.h"
#include "base/macros.h"
#include "base/secret.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/diff.h"
#include "data/mask.h"

#define CONTEXT_LINES ((size_t)3)
#define OUTPUT_MAX (64 * KIB)
/*
 * Matching takes quadratic time at worst. After this many steps, what is left counts as replaced.
 */
#define STEPS_MAX ((int64_t)50 * 1000 * 1000)
/* From this length on, a line that makes up over a hundredth of the new text starts no match. */
#define POPULAR_FROM 200

struct lines {
	struct str *items; /* each with its line end */
	bool *is_key; /* for each, whether it holds a part of a private key */
	size_t len;
};

struct span {
	size_t start;
	size_t end;
};

/* A part of the old text and a part of the new one. */
struct region {
	struct span old;
	struct span new;
};

struct regions {
	struct region *items;
	size_t len;
	size_t capacity;
};

/* The match that ends at a line of the new text, and the row of the search that found it. */
struct run {
	size_t len;
	size_t row;
};

struct matcher {
	struct arena *arena;
	struct lines old;
	struct lines new;
	const struct str **sorted; /* the new lines, by their text and then their position */
	struct span *equals; /* for each old line, those among `sorted` that equal it */
	struct run *runs[2]; /* for even and odd rows */
	size_t row;
	int64_t steps;
};

static bool
has(struct str line, const char *text)
{
	return str_find(line, str_of(text)) != STR_NOT_FOUND;
}

/* A key in PEM or OpenPGP's armour. JSON has all of it on one line. */
static bool *
find_private_keys(struct arena *ar, const struct lines *lines)
{
	bool *is_key = arena_array(ar, lines->len, sizeof(bool));
	bool inside = false;

	for (size_t i = 0; i < lines->len; i++) {
		bool begins =
		    has(lines->items[i], "-----BEGIN ") && has(lines->items[i], "PRIVATE KEY");
		bool ends = has(lines->items[i], "-----END ");

		is_key[i] = begins ? ends : inside && !ends;
		inside = (inside || begins) && !ends;
	}
	return is_key;
}

static struct lines
lines_of(struct arena *ar, struct str text)
{
	bool has_key = has(text, "PRIVATE KEY");
	size_t capacity = 1;
	struct lines lines = { .items = arena_array(ar, capacity, sizeof(struct str)) };

	for (struct str line; text_next_line(&text, &line); lines.len++) {
		lines.items =
		    arena_reserve(ar, lines.items, lines.len, &capacity, sizeof(struct str));
		lines.items[lines.len] = line;
	}
	lines.is_key =
	    has_key ? find_private_keys(ar, &lines) : arena_array(ar, lines.len, sizeof(bool));
	return lines;
}

static int
compare_lines(const void *left, const void *right)
{
	const struct str *a = *(const struct str *const *)left;
	const struct str *b = *(const struct str *const *)right;
	int order = str_compare(*a, *b);

	return order != 0 ? order : (a > b) - (a < b);
}

/* How many of the new lines sort before `line`, or with `inclusive` not after it. */
static size_t
rank_of(const struct matcher *m, struct str line, bool inclusive)
{
	struct span range = { 0, m->new.len };

	while (range.start < range.end) {
		size_t middle = range.start + (range.end - range.start) / 2;
		int order = str_compare(*m->sorted[middle], line);

		if (order < 0 || (inclusive && order == 0))
			range.start = middle + 1;
		else
			range.end = middle;
	}
	return range.start;
}

static void
index_lines(struct matcher *m)
{
	m->sorted = arena_array(m->arena, m->new.len + 1, sizeof(const struct str *));
	m->equals = arena_array(m->arena, m->old.len + 1, sizeof(struct span));
	for (size_t i = 0; i < COUNT_OF(m->runs); i++)
		m->runs[i] = arena_array(m->arena, m->new.len + 1, sizeof(struct run));
	for (size_t j = 0; j < m->new.len; j++)
		m->sorted[j] = &m->new.items[j];
	qsort((void *)m->sorted, m->new.len, sizeof(const struct str *), compare_lines);
	for (size_t i = 0; i < m->old.len; i++) {
		struct span equals = { rank_of(m, m->old.items[i], false),
			rank_of(m, m->old.items[i], true) };

		if (m->new.len < POPULAR_FROM || equals.end - equals.start <= m->new.len / 100 + 1)
			m->equals[i] = equals;
	}
}

static size_t
length_of(struct span span)
{
	return span.end - span.start;
}

/* Takes in the equal lines on both sides that were too common to be looked up. */
static struct region
widened(const struct matcher *m, struct region match, struct region within)
{
	while (match.old.start > within.old.start &&
	    match.new.start > within.new.start &&str_equal(m->old.items[match.old.start - 1],
				  m->new.items[match.new.start - 1])) {
		match.old.start--;
		match.new.start--;
	}
	while (match.old.end < within.old.end &&
	    match.new.end < within.new.end &&str_equal(
				m->old.items[match.old.end], m->new.items[match.new.end])) {
		match.old.end++;
		match.new.end++;
	}
	return match;
}

/* The earliest of the longest matches, which is empty if there is none. */
static struct region
longest_match(struct matcher *m, struct region within)
{
	struct region best = { { within.old.start, within.old.start },
		{ within.new.start, within.new.start } };

	/* Skipping a row keeps the runs of the last search out of this one. */
	m->row++;
	for (size_t i = within.old.start; i < within.old.end && m->steps < STEPS_MAX; i++) {
		size_t row = ++m->row;

		m->steps += 1 + (int64_t)length_of(m->equals[i]);
		for (size_t k = m->equals[i].start; k < m->equals[i].end; k++) {
			size_t j = (size_t)(m->sorted[k] - m->new.items);
			struct run before = m->runs[(row - 1) % 2][j];
			size_t len = before.row == row - 1 ? before.len + 1 : 1;

			if (j < within.new.start || j >= within.new.end)
				continue;
			m->runs[row % 2][j + 1] = (struct run){ len, row };
			if (len > length_of(best.old))
				best = (struct region){ { i + 1 - len, i + 1 },
					{ j + 1 - len, j + 1 } };
		}
	}
	return widened(m, best, within);
}

static void
add_region(struct arena *ar, struct regions *list, struct region region)
{
	if (length_of(region.old) == 0 && length_of(region.new) == 0)
		return;
	list->items = arena_reserve(ar, list->items, list->len, &list->capacity, sizeof(region));
	list->items[list->len++] = region;
}

/*
 * Finds a change that needs no search, which many states on one file would each repeat: a line that
 * was replaced, or lines that were added or removed in what can only be one place. In a short text
 * the search may prefer another match, and is quick.
 */
static bool
find_sole_change(const struct matcher *m, struct region *change)
{
	const struct str *old = m->old.items;
	const struct str *new = m->new.items;
	size_t shorter = MIN_OF(m->old.len, m->new.len);
	size_t head = 0;
	size_t tail = 0;

	if (shorter < POPULAR_FROM)
		return false;
	while (head < shorter && str_equal(old[head], new[head]))
		head++;
	while (tail < shorter && str_equal(old[m->old.len - tail - 1], new[m->new.len - tail - 1]))
		tail++;
	*change = (struct region){ { head, m->old.len - tail }, { head, m->new.len - tail } };
	return head + tail + (m->old.len == m->new.len) == shorter;
}

/* The regions that differ, in order: what is left once the longest matches are taken out. */
static struct regions
find_changes(struct matcher *m)
{
	struct regions pending = { NULL, 0, 0 };
	struct regions changes = { NULL, 0, 0 };

	add_region(m->arena, &pending, (struct region){ { 0, m->old.len }, { 0, m->new.len } });
	while (pending.len > 0) {
		struct region whole = pending.items[--pending.len];
		struct region match = longest_match(m, whole);

		if (length_of(match.old) == 0) {
			add_region(m->arena, &changes, whole);
			continue;
		}
		add_region(m->arena, &pending,
		    (struct region){
			{ match.old.end, whole.old.end }, { match.new.end, whole.new.end } });
		add_region(m->arena, &pending,
		    (struct region){ { whole.old.start, match.old.start },
			{ whole.new.start, match.new.start } });
	}
	return changes;
}

static void
add_lines(struct buf *out, char sign, const struct lines *lines, size_t start, size_t end)
{
	for (size_t i = start; i < end && out->len <= OUTPUT_MAX; i++) {
		struct str line = lines->is_key[i] ? STR(SECRET_MASK "\n") : lines->items[i];

		buf_add_char(out, sign);
		buf_add(out, utf8_repair(out->arena, str_slice(line, 0, OUTPUT_MAX)));
	}
}

static void
add_range(struct buf *out, char sign, size_t start, size_t end)
{
	buf_printf(out, " %c%zu", sign, start + (end > start));
	if (end - start != 1)
		buf_printf(out, ",%zu", end - start);
}

static void
add_hunk(
    struct buf *out, const struct matcher *m, const struct region *first, const struct region *last)
{
	size_t before = MIN_OF(first->old.start, CONTEXT_LINES);
	size_t after = MIN_OF(m->old.len - last->old.end, CONTEXT_LINES);
	size_t at = first->old.start - before;

	buf_add_text(out, "@@");
	add_range(out, '-', at, last->old.end + after);
	add_range(out, '+', first->new.start - before, last->new.end + after);
	buf_add_text(out, " @@\n");
	for (const struct region *change = first; change <= last; change++) {
		add_lines(out, ' ', &m->old, at, change->old.start);
		add_lines(out, '-', &m->old, change->old.start, change->old.end);
		add_lines(out, '+', &m->new, change->new.start, change->new.end);
		at = change->old.end;
	}
	add_lines(out, ' ', &m->old, at, at + after);
}

/* Text in an old encoding is still mostly ASCII. */
static bool
is_binary(struct str text)
{
	size_t strange = 0;

	if (str_has_nul(text) || utf8_valid(text))
		return str_has_nul(text);
	for (size_t i = 0; i < text.len; i++)
		strange +=
		    !isprint((unsigned char)text.ptr[i]) && !isspace((unsigned char)text.ptr[i]);
	return strange > text.len / 10 * 3;
}

const char *
diff_unified(struct arena *ar, struct str old, struct str new)
{
	if (is_binary(old))
		return is_binary(new) ? "Replace binary file" :
					"Replace binary file with text file";
	if (is_binary(new))
		return old.len > 0 ? "Replace text file with binary file" : "New binary file";
	struct arena *scratch = arena_new();
	struct matcher m = {
		.arena = scratch, .old = lines_of(scratch, old), .new = lines_of(scratch, new)
	};
	struct buf out = buf_new(ar);
	struct regions changes = { NULL, 0, 0 };
	struct region sole = { { m.old.len, m.old.len }, { m.old.len, m.new.len } };
	bool is_appended = str_ends(old, "\n") && str_equal(old, str_slice(new, 0, old.len));

	if (is_appended || find_sole_change(&m, &sole)) {
		add_region(scratch, &changes, sole);
	} else {
		index_lines(&m);
		changes = find_changes(&m);
	}
	if (changes.len > 0)
		buf_add_text(&out, "--- \n+++ \n");
	for (size_t first = 0, last = 0; first < changes.len && out.len <= OUTPUT_MAX;
	     first = ++last) {
		while (last + 1 < changes.len &&
		    changes.items[last + 1].old.start - changes.items[last].old.end <=
			2 * CONTEXT_LINES)
			last++;
		add_hunk(&out, &m, &changes.items[first], &changes.items[last]);
	}
	if (out.len > OUTPUT_MAX)
		buf_add_text(&out, MASK_DIFF_CUT_SHORT);
	arena_free(scratch);
	return buf_text(&out);
}

void
diff_note_private_keys(struct str text)
{
	if (!has(text, "PRIVATE KEY"))
		return;
	struct arena *ar = arena_new();
	struct lines lines = lines_of(ar, text);

	for (size_t i = 0; i < lines.len; i++)
		if (lines.is_key[i])
			secret_note(str_trim(lines.items[i]));
	arena_free(ar);
}
