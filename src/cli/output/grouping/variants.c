#include <stdlib.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "cli/output/grouping/groups.h"
#include "cli/output/grouping/host_list.h"
#include "cli/output/grouping/variants.h"
#include "data/container.h"
#include "data/diff.h"
#include "data/mask.h"
#include "data/value.h"

/* So many variants of one state, of so many lines, are always shown in full. */
#define FEW_VARIANTS 3
#define FEW_LINES 15
#define BRIEF_LINES_MAX 3

void
variants_add_line(struct arena *ar, struct variant *v, enum line_kind kind, struct str text)
{
	v->lines = arena_reserve(ar, v->lines, v->len, &v->capacity, sizeof(*v->lines));
	v->lines[v->len++] = (struct shown_line){ kind, .text = text };
}

void
variants_count(struct value *counts, const char *key, size_t more)
{
	dict_set_int(counts, key, dict_int(counts, key, 0) + (int64_t)more);
}

struct value *
variants_line_set(struct arena *ar, const struct variant *v)
{
	struct value *set = container_new(ar, VALUE_SET);

	for (size_t i = 0; i < v->len; i++)
		set_add(set, value_str(ar, v->lines[i].text));
	return set;
}

static bool
is_surrounding(const struct shown_line *line)
{
	return line->kind == LINE_CONTEXT || line->kind == LINE_HUNK;
}

/* The variant without the lines around a diff's changes, or NULL if it has none. */
static const char *
change_of(struct arena *ar, const struct variant *v)
{
	struct buf key = buf_new(ar);
	bool has_diff = false;

	for (const struct shown_line *line = v->lines; line < v->lines + v->len; line++) {
		has_diff |= is_surrounding(line);
		if (!is_surrounding(line))
			buf_printf(&key, "%c%.*s\n", line->kind, STR_ARG(line->text));
	}
	return has_diff ? buf_text(&key) : NULL;
}

static void
drop_surroundings(struct arena *ar, struct variant *v)
{
	size_t kept = 0;

	for (size_t i = 0; i < v->len; i++)
		if (!is_surrounding(&v->lines[i]))
			v->lines[kept++] = v->lines[i];
	v->len = kept;
	v->hosts = container_clone(ar, v->hosts);
	variants_add_line(
	    ar, v, LINE_NOTE, STR("(the lines around this change differ from host to host)"));
}

/*
 * One change to files that differ on most hosts is still one change. If most files agree, though,
 * the others are exceptions, and stay apart.
 */
static void
merge_equal_changes(struct arena *ar, struct section *s)
{
	struct value *changes = dict_new(ar);
	struct value **change = arena_array(ar, s->len, sizeof(struct value *));
	size_t kept = 0;

	for (size_t i = 0; i < s->len; i++) {
		const char *key = change_of(ar, &s->variants[i]);
		size_t hosts = s->variants[i].hosts->len;

		if (key == NULL)
			continue;
		change[i] = dict_ensure(changes, key, VALUE_DICT);
		variants_count(change[i], "variants", 1);
		variants_count(change[i], "hosts", hosts);
		dict_set_int(
		    change[i], "most", MAX_OF(dict_int(change[i], "most", 0), (int64_t)hosts));
	}
	for (size_t i = 0; i < s->len; i++) {
		struct variant *v = &s->variants[i];
		struct value *merged = dict_get(change[i], "merged");

		if (merged != NULL) {
			list_extend(merged, v->hosts);
			continue;
		}
		if (dict_int(change[i], "variants", 0) > FEW_VARIANTS &&
		    dict_int(change[i], "most", 0) * 2 <= dict_int(change[i], "hosts", 0)) {
			drop_surroundings(ar, v);
			dict_set(change[i], "merged", v->hosts);
		}
		s->variants[kept++] = *v;
	}
	s->len = kept;
}

static int
compare_variants(const void *first, const void *second)
{
	const struct variant *a = first;
	const struct variant *b = second;

	if (a->rare != b->rare)
		return a->rare ? 1 : -1;
	if (a->hosts->len != b->hosts->len)
		return a->hosts->len > b->hosts->len ? -1 : 1;
	return host_list_compare(a->hosts->items[0]->str, b->hosts->items[0]->str);
}

bool
variants_are_rare(size_t hosts, size_t usual, size_t total)
{
	return hosts > 0 && hosts * 2 <= usual && (hosts == 1 || hosts * 10 <= total);
}

static bool
lines_equal(const struct shown_line *a, const struct shown_line *b)
{
	return a->kind == b->kind && str_equal(a->text, b->text);
}

/* Names the lines in which the variants differ. NULL unless those are few. */
static const char *
differing_places(struct arena *ar, const struct variant *a, const struct variant *b)
{
	struct buf places = buf_new(ar);
	size_t count = 0;

	for (size_t i = 0; a->len == b->len && i < a->len; i++)
		if (!lines_equal(&a->lines[i], &b->lines[i]) && count++ < BRIEF_LINES_MAX)
			buf_printf(&places, "%zu ", i);
	return count > 0 && count <= BRIEF_LINES_MAX ? buf_text(&places) : NULL;
}

static void
keep_differing_lines(struct variant *v, struct variant *first)
{
	size_t kept = 0;

	for (size_t i = 0; i < v->len; i++) {
		if (lines_equal(&v->lines[i], &first->lines[i]))
			continue;
		first->lines[i].varies = true;
		v->lines[kept++] = v->lines[i];
	}
	v->len = kept;
	v->form = FORM_BRIEF;
}

/*
 * Where many variants differ in the same few lines, such as an address, only those are repeated.
 * Returns the number of hosts that are alike in that way.
 */
static size_t
abbreviate(struct arena *ar, struct section *s)
{
	struct variant *first = &s->variants[0];
	const char **places = arena_array(ar, s->len, sizeof(*places));
	struct value *counts = dict_new(ar);
	const char *usual = "";
	size_t hosts = first->hosts->len;

	for (size_t i = 1; i < s->len; i++) {
		if ((places[i] = differing_places(ar, first, &s->variants[i])) == NULL)
			continue;
		variants_count(counts, places[i], 1);
		if (dict_int(counts, places[i], 0) > dict_int(counts, usual, 0))
			usual = places[i];
	}
	if (dict_int(counts, usual, 0) < FEW_VARIANTS)
		return hosts;
	for (size_t i = 1; i < s->len; i++) {
		if (places[i] == NULL || !str_is(str_of(places[i]), usual))
			continue;
		keep_differing_lines(&s->variants[i], first);
		first->form = s->variants[i].len == first->len ? FORM_BRIEF : FORM_WHOLE;
		hosts += s->variants[i].hosts->len;
	}
	return hosts;
}

static struct str
text_of(struct arena *ar, const struct variant *v)
{
	struct buf text = buf_new(ar);

	for (const struct shown_line *line = v->lines; line < v->lines + v->len; line++)
		buf_printf(&text, "%.*s\n", STR_ARG(line->text));
	return buf_str(&text);
}

/* A quick test, since comparing unlike texts takes long and is of no use. */
static bool
is_much_like(const struct variant *v, const struct variant *first, const struct value *its_lines)
{
	struct arena *ar = arena_new();
	size_t shared = 0;

	for (size_t i = 0; i < v->len; i++)
		shared += dict_find(its_lines, value_str(ar, v->lines[i].text)) != NULL;
	arena_free(ar);
	return shared * 2 > MAX_OF(v->len, first->len);
}

/* Nobody can spot the one package in which two long lists differ, so that is shown instead. */
static void
contrast(struct arena *ar, struct variant *v, struct str first)
{
	struct arena *scratch = arena_new();
	struct str diff = str_of(diff_unified(scratch, first, text_of(scratch, v)));
	struct variant shorter = { .hosts = v->hosts, .rare = v->rare, .form = FORM_CONTRAST };
	bool is_whole = str_skip(&diff, "--- \n+++ \n") && !str_ends(diff, MASK_DIFF_CUT_SHORT);
	struct str line;

	while (is_whole && str_next_line(&diff, &line)) {
		enum line_kind kind = line.ptr[0] == '-' ? LINE_LACKED :
		    line.ptr[0] == '+'                   ? LINE_OWN :
							   LINE_CONTEXT;

		if (line.ptr[0] != '@')
			variants_add_line(ar, &shorter, kind,
			    str_of(str_printf(ar, "%c %.*s", kind, STR_ARG(str_from(line, 1)))));
		else if (shorter.len > 0)
			variants_add_line(ar, &shorter, LINE_HUNK, STR("..."));
	}
	if (shorter.len > 0 && shorter.len * 2 <= v->len)
		*v = shorter;
	arena_free(scratch);
}

void
variants_arrange(struct arena *ar, struct section *s, size_t total)
{
	if (s->len > FEW_VARIANTS)
		merge_equal_changes(ar, s);
	for (struct variant *v = s->variants; v < s->variants + s->len; v++)
		v->hosts = host_list_sorted(ar, v->hosts);
	qsort(s->variants, s->len, sizeof(*s->variants), compare_variants);
	size_t most = s->variants[0].hosts->len;
	size_t alike = abbreviate(ar, s);
	size_t others = total - MIN_OF(total, s->hosts);

	/* A failure stands out by itself. */
	if (s->verdict > VERDICT_WARNED)
		others = 0;
	struct str first = s->len > 1 ? text_of(ar, s->variants) : STR("");
	const struct value *its_lines = s->len > 1 ? variants_line_set(ar, s->variants) : NULL;

	for (struct variant *v = s->variants + 1; v < s->variants + s->len; v++) {
		/* Where every host has a value of its own, none of them is an exception. */
		if (v->form != FORM_BRIEF || most * 2 > alike)
			v->rare = variants_are_rare(
			    v->hosts->len, v->form == FORM_BRIEF ? most : alike, total);
		if (v->form == FORM_WHOLE && v->len > FEW_LINES &&
		    is_much_like(v, s->variants, its_lines))
			contrast(ar, v, first);
	}
	if (s->len == 1 && s->verdict != VERDICT_RETURNED)
		s->variants[0].rare = variants_are_rare(most, others, total);
	qsort(s->variants + 1, s->len - 1, sizeof(*s->variants), compare_variants);
}
