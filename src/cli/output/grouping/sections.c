/* Arranges groups for reading: by state, in the order in which the states ran. */

#include <stdlib.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "cli/output/grouping/groups.h"
#include "cli/output/grouping/host_list.h"
#include "cli/output/grouping/likeness.h"
#include "cli/output/grouping/variants.h"
#include "data/container.h"
#include "data/value.h"

static struct variant *
new_variant(struct arena *ar, struct section *s)
{
	s->variants = arena_reserve(ar, s->variants, s->len, &s->capacity, sizeof(*s->variants));
	s->variants[s->len] = (struct variant){ 0 };
	return &s->variants[s->len++];
}

/* How many hosts have each line, as it is and, for a host on its own, with <host> for its name. */
static struct value *
count_lines(struct arena *ar, const struct groups *g)
{
	struct value *counts = dict_new(ar);
	struct str line;

	for (const struct group *group = g->items; group < g->items + g->len; group++) {
		struct arena *scratch = arena_new();

		for (struct str rest = buf_str(&group->sample); str_next_line(&rest, &line);) {
			struct str own = likeness_show(scratch, line);
			struct str nameless = likeness_show_nameless(scratch, line);

			variants_count(counts, own.ptr, group->hosts->len);
			if (group->hosts->len == 1 && !str_equal(own, nameless))
				variants_count(counts, nameless.ptr, 1);
		}
		arena_free(scratch);
	}
	return counts;
}

/*
 * A host on its own gets <host> in the lines in which the others name themselves too. So its state
 * cert-web17 belongs with cert-<host>, and only the lines that set it apart look different.
 */
static struct str
shown_text(struct arena *ar, const struct group *group, struct str line, const struct value *counts)
{
	struct str own = likeness_show(ar, line);

	if (group->hosts->len > 1)
		return own;
	struct str nameless = likeness_show_nameless(ar, line);

	return dict_int(counts, nameless.ptr, 0) > dict_int(counts, own.ptr, 0) ? nameless : own;
}

static void
add_group(struct arena *ar, struct section *s, const struct group *group, struct str body,
    const struct value *counts)
{
	struct variant *v = new_variant(ar, s);
	struct str line;

	v->hosts = group->hosts;
	while (str_next_line(&body, &line))
		if (line.ptr[0] != LINE_UNSEEN)
			variants_add_line(ar, v, (enum line_kind)line.ptr[0],
			    str_from(shown_text(ar, group, line, counts), 1));
	s->hosts += group->hosts->len;
	s->position = MAX_OF(s->position, group->position);
}

static struct sections
sort_into_sections(struct arena *ar, const struct groups *g)
{
	struct sections all = { arena_array(ar, g->len, sizeof(*all.items)), 0 };
	const struct value *counts = count_lines(ar, g);
	struct value *places = dict_new(ar);

	for (const struct group *group = g->items; group < g->items + g->len; group++) {
		struct str title;
		struct str body;

		str_cut(buf_str(&group->sample), "\n", &title, &body);
		title = shown_text(ar, group, title, counts);
		const char *key = str_printf(ar, "%d %s", group->verdict, title.ptr);
		size_t place = (size_t)dict_int(places, key, (int64_t)all.len);

		if (place == all.len) {
			dict_set_int(places, key, (int64_t)place);
			all.items[all.len++] =
			    (struct section){ .verdict = group->verdict, .title = title };
		}
		add_group(ar, &all.items[place], group, body, counts);
	}
	return all;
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
	if (!variants_are_rare(hosts->len, s->hosts, g->state_hosts))
		return;
	struct variant *v = new_variant(ar, s);

	*v = (struct variant){ .hosts = host_list_sorted(ar, hosts), .rare = true };
	variants_add_line(ar, v, LINE_NOTE, STR("(no such change)"));
}

static bool
is_change(const struct section *s)
{
	return s->verdict >= VERDICT_CHANGED && s->verdict <= VERDICT_UNDONE;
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

	for (struct section *s = all.items; s < all.items + all.len; s++) {
		size_t total = s->title.len > 0 ? g->state_hosts : g->hosts->len;

		variants_arrange(ar, s, g->has_steps ? s->hosts : total);
	}
	if (!g->has_steps)
		find_passed_over(ar, all, g);
	qsort(all.items, all.len, sizeof(*all.items), compare_sections);
	return all;
}
