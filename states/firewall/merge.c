#include <inttypes.h>

#include "base/buf.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "states/firewall/merge.h"

/* The lines in order. A key tells a line from equal ones, by its blocks and by a count. */
static struct value *
keyed_lines(struct arena *ar, const char *listing)
{
	struct value *lines = dict_new(ar);
	struct value *counts = dict_new(ar);
	struct buf blocks = buf_new(ar);
	struct str line;

	for (struct str rest = str_of(listing != NULL ? listing : "");
	     str_next_line(&rest, &line);) {
		const char *key = str_printf(ar, "%s\n%.*s", buf_text(&blocks), STR_ARG(line));
		int64_t count = dict_int(counts, key, 0) + 1;

		dict_set_int(counts, key, count);
		dict_put(lines, value_printf(ar, "%s\n%" PRId64, key, count), value_str(ar, line));
		if (str_ends(line, " {"))
			buf_printf(&blocks, "\n%.*s", STR_ARG(line));
		else if (str_is(line, "}") && blocks.len > 0)
			buf_truncate(&blocks, str_find_last(buf_str(&blocks), STR("\n")));
	}
	return lines;
}

static void
add_lines(struct buf *merged, const struct value *lines)
{
	for (size_t i = 0; lines != NULL && i < lines->len; i++)
		buf_printf(merged, "%s\n", lines->items[i]->str.ptr);
}

void
firewall_merge(struct buf *merged, const char *old_text, const char *new_text, const char *now_text)
{
	struct arena *ar = merged->arena;
	const struct value *old = keyed_lines(ar, old_text);
	const struct value *new = keyed_lines(ar, new_text);
	const struct value *now = keyed_lines(ar, now_text);
	/* Each of the others' lines goes after the old line that it follows now. */
	struct value *gained = dict_new(ar);
	const char *after = "";

	for (size_t i = 0; i < now->len; i++) {
		if (dict_find(old, now->keys[i]) != NULL)
			after = now->keys[i]->str.ptr;
		else if (dict_find(new, now->keys[i]) == NULL)
			list_add(dict_ensure(gained, after, VALUE_LIST), now->items[i]);
	}
	add_lines(merged, dict_get(gained, ""));
	for (size_t i = 0; i < old->len; i++) {
		if (dict_find(now, old->keys[i]) != NULL || dict_find(new, old->keys[i]) == NULL)
			buf_printf(merged, "%s\n", old->items[i]->str.ptr);
		add_lines(merged, dict_find(gained, old->keys[i]));
	}
}
