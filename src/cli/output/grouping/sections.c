/* Arranges groups for reading: by state, the common case first, and the exceptions marked. */

#include <stdlib.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "cli/output/grouping/groups.h"
#include "cli/output/grouping/host_list.h"
#include "cli/output/grouping/likeness.h"
#include "data/container.h"
#include "data/value.h"

/* Up to so many variants of one state are always shown in full. */
#define FEW_VARIANTS 3
#define BRIEF_LINES_MAX 3

static struct variant *
new_variant(struct arena *ar, struct section *s)
{
	s->variants = arena_reserve(ar, s->variants, s->len, &s->capacity, sizeof(*s->variants));
	s->variants[s->len] = (struct variant){ 0 };
	return &s->variants[s->len++];
}

static void
add_line(struct arena *ar, struct variant *v, size_t *capacity, struct shown_line line)
{
	v->lines = arena_reserve(ar, v->lines, v->len, capacity, sizeof(*v->lines));
	v->lines[v->len++] = line;
}

static void
set_note(struct arena *ar, struct variant *v, const char *note)
{
	size_t capacity = v->len;

	add_line(ar, v, &capacity, (struct shown_line){ LINE_NOTE, str_of(note) });
}

static struct str
title_of(const struct group *group)
{
	struct str title;
	struct str body;

	str_cut(buf_str(&group->sample), "\n", &title, &body);
	return title;
}

static void
add_group(struct arena *ar, struct section *s, const struct group *group)
{
	struct str rest =
	    likeness_show(ar, str_from(buf_str(&group->sample), title_of(group).len + 1));
	struct variant *v = new_variant(ar, s);
	size_t capacity = 0;
	struct str line;

	v->hosts = group->hosts;
	while (str_next_line(&rest, &line))
		if (line.ptr[0] != LINE_UNSEEN)
			add_line(ar, v, &capacity,
			    (struct shown_line){ (enum line_kind)line.ptr[0], str_from(line, 1) });
	s->hosts += group->hosts->len;
	s->position = MAX_OF(s->position, group->position);
}

/* The state cert-web17 of one host belongs with cert-<host>, unless others have it too. */
static struct str
shared_title(struct arena *ar, const struct group *group, const struct value *counts)
{
	struct str own = likeness_show(ar, title_of(group));
	struct str nameless = likeness_show_nameless(ar, title_of(group));

	return dict_int(counts, nameless.ptr, 0) > dict_int(counts, own.ptr, 0) ? nameless : own;
}

static void
count_key(struct value *counts, const char *key, size_t more)
{
	dict_set_int(counts, key, dict_int(counts, key, 0) + (int64_t)more);
}

static struct sections
sort_into_sections(struct arena *ar, const struct groups *g)
{
	struct sections all = { arena_array(ar, g->len, sizeof(*all.items)), 0 };
	struct value *counts = dict_new(ar);
	struct value *places = dict_new(ar);

	for (const struct group *group = g->items; group < g->items + g->len; group++) {
		struct str own = likeness_show(ar, title_of(group));
		struct str nameless = likeness_show_nameless(ar, title_of(group));

		count_key(counts, own.ptr, group->hosts->len);
		if (!str_equal(own, nameless))
			count_key(counts, nameless.ptr, group->hosts->len);
	}
	for (const struct group *group = g->items; group < g->items + g->len; group++) {
		struct str title = shared_title(ar, group, counts);
		const char *key = str_printf(ar, "%d %s", group->verdict, title.ptr);
		size_t place = (size_t)dict_int(places, key, (int64_t)all.len);

		if (place == all.len) {
			dict_set_int(places, key, (int64_t)place);
			all.items[all.len++] =
			    (struct section){ .verdict = group->verdict, .title = title };
		}
		add_group(ar, &all.items[place], group);
	}
	return all;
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
	set_note(ar, v, "(the lines around this change differ from host to host)");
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
		count_key(change[i], "variants", 1);
		count_key(change[i], "hosts", hosts);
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

static bool
is_rare(size_t hosts, size_t usual, size_t total)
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
keep_differing_lines(struct variant *v, const struct variant *first)
{
	size_t kept = 0;

	for (size_t i = 0; i < v->len; i++)
		if (!lines_equal(&v->lines[i], &first->lines[i]))
			v->lines[kept++] = v->lines[i];
	v->len = kept;
	v->brief = true;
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
		count_key(counts, places[i], 1);
		if (dict_int(counts, places[i], 0) > dict_int(counts, usual, 0))
			usual = places[i];
	}
	if (dict_int(counts, usual, 0) < FEW_VARIANTS)
		return hosts;
	for (size_t i = 1; i < s->len; i++) {
		if (places[i] == NULL || !str_is(str_of(places[i]), usual))
			continue;
		keep_differing_lines(&s->variants[i], first);
		first->brief = s->variants[i].len == first->len;
		hosts += s->variants[i].hosts->len;
	}
	return hosts;
}

static void
order_variants(struct arena *ar, struct section *s, size_t total)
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
	for (struct variant *v = s->variants + 1; v < s->variants + s->len; v++)
		v->rare =
		    is_rare(v->hosts->len, v->brief ? (most * 2 > alike ? most : 0) : alike, total);
	if (s->len == 1 && s->verdict != VERDICT_RETURNED)
		s->variants[0].rare = is_rare(most, others, total);
	qsort(s->variants + 1, s->len - 1, sizeof(*s->variants), compare_variants);
}

/* A host that a change passes over is as much an exception as one on which it differs. */
static void
add_passed_over(
    struct arena *ar, struct section *s, const struct groups *g, const struct value *seen)
{
	struct value *hosts = list_new(ar);

	for (size_t i = 0; i < g->sound->len; i++)
		if (dict_find(seen, g->sound->items[i]) == NULL)
			list_add(hosts, g->sound->items[i]);
	if (!is_rare(hosts->len, s->hosts, g->state_hosts))
		return;
	struct variant *v = new_variant(ar, s);

	*v = (struct variant){ .hosts = host_list_sorted(ar, hosts), .rare = true };
	set_note(ar, v, "(no change)");
}

static bool
is_change(const struct section *s)
{
	return s->verdict == VERDICT_CHANGED || s->verdict == VERDICT_PENDING;
}

static void
find_passed_over(struct arena *ar, struct sections all, const struct groups *g)
{
	struct value *seen = dict_new(ar);

	for (const struct section *s = all.items; s < all.items + all.len; s++) {
		struct value *hosts = dict_ensure(seen, s->title.ptr, VALUE_SET);

		for (size_t i = 0; is_change(s) && i < s->len; i++)
			for (size_t k = 0; k < s->variants[i].hosts->len; k++)
				set_add(hosts, s->variants[i].hosts->items[k]);
	}
	for (struct section *s = all.items; s < all.items + all.len; s++)
		if (is_change(s) && s->hosts * 2 > g->state_hosts)
			add_passed_over(ar, s, g, dict_get(seen, s->title.ptr));
}

static int
compare_sections(const void *first, const void *second)
{
	const struct section *a = first;
	const struct section *b = second;

	if (a->verdict != b->verdict && !(is_change(a) && is_change(b)))
		return a->verdict < b->verdict ? -1 : 1;
	if (a->position != b->position)
		return a->position < b->position ? -1 : 1;
	int order = host_list_compare(a->title, b->title);

	return order != 0 ? order : (int)a->verdict - (int)b->verdict;
}

struct sections
groups_arrange(struct arena *ar, const struct groups *g)
{
	struct sections all = sort_into_sections(ar, g);

	for (struct section *s = all.items; s < all.items + all.len; s++)
		order_variants(ar, s, s->title.len > 0 ? g->state_hosts : g->hosts->len);
	find_passed_over(ar, all, g);
	qsort(all.items, all.len, sizeof(*all.items), compare_sections);
	return all;
}
