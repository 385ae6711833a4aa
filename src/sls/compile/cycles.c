#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/compile/cycles.h"
#include "sls/compile/high.h"
#include "sls/compile/requisite_walk.h"
#include "sls/host/location.h"

/* Each line names its whole cycle, so without a limit they could take the square of the states. */
#define LINES_MAX 100

enum mark {
	MARK_NEW,
	MARK_ON_PATH,
	MARK_DONE,
};

struct search {
	struct arena *arena;
	const struct lows *lows;
	const struct value *entries;
	enum mark *marks;
	size_t *path; /* each of these states waits for the next */
	size_t path_len;
	struct value *lines;
};

static void
report(struct search *s, size_t first)
{
	struct buf text = buf_new(s->arena);
	size_t at = s->path_len - 1;

	while (s->path[at] != first)
		at--;
	buf_add_text(&text, "The requisites form a cycle: ");
	for (; at < s->path_len; at++) {
		const struct low *state = &s->lows->items[s->path[at]];

		buf_printf(&text, "%s (%s) -> ", dict_text(state->data, "__id__"),
		    location_of_key(s->arena, state->declared_at, "the command line"));
	}
	buf_add_text(&text, dict_text(s->lows->items[first].data, "__id__"));
	list_add(s->lines, high_describe(s->arena, &s->lows->items[first], buf_text(&text)));
}

static void
visit(struct search *s, size_t number)
{
	struct requisite_walk walk =
	    requisite_walk_start(s->entries->items[number], REQUISITES_WITHOUT_WAIT);

	if (s->marks[number] == MARK_ON_PATH && s->lines->len < LINES_MAX)
		report(s, number);
	if (s->marks[number] != MARK_NEW)
		return;
	s->marks[number] = MARK_ON_PATH;
	s->path[s->path_len++] = number;
	while (requisite_walk_next(&walk))
		visit(s, walk.number);
	s->path_len--;
	s->marks[number] = MARK_DONE;
}

struct value *
cycles_find(struct arena *ar, const struct lows *lows, const struct value *entries)
{
	struct search s = { ar, lows, entries, arena_array(ar, lows->len, sizeof(enum mark)),
		arena_array(ar, lows->len, sizeof(size_t)), 0, list_new(ar) };

	for (size_t i = 0; i < lows->len; i++)
		visit(&s, i);
	return s.lines;
}
