#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "jinja/joining.h"

/* A shorter text is quicker to copy than to share. */
#define LONG_TEXT (1024 >> LIMIT_SHIFT)

struct text_room {
	struct arena *arena;
	char *text; /* NULL once a longer text has taken the room over */
	size_t before;
	size_t after; /* without the byte for the NUL */
};

struct joining
joining_new(struct arena *ar)
{
	return (struct joining){ .rest = buf_new(ar) };
}

static void
end_short_piece(struct joining *joining)
{
	if (joining->rest.len > 0)
		list_add(joining->pieces, value_from_buf(&joining->rest));
	joining->rest = buf_new(joining->rest.arena);
}

struct str
joining_add(struct joining *joining, struct value *v)
{
	struct str added;

	if (v->kind == VALUE_STR && v->str.len >= LONG_TEXT) {
		joining->pieces = list_of(joining->rest.arena, joining->pieces);
		end_short_piece(joining);
		list_add(joining->pieces, v);
		added = v->str;
	} else {
		size_t start = joining->rest.len;

		value_add_str(&joining->rest, v);
		added = str_from(buf_str(&joining->rest), start);
	}
	joining->len += added.len;
	return added;
}

/* The index of the longest piece. `*offset` becomes its place in the whole text. */
static size_t
find_longest(const struct value *pieces, size_t *offset)
{
	size_t longest = 0;

	*offset = 0;
	for (size_t i = 0, at = 0; i < pieces->len; at += pieces->items[i++]->str.len) {
		if (pieces->items[i]->str.len > pieces->items[longest]->str.len) {
			longest = i;
			*offset = at;
		}
	}
	return longest;
}

/* Hands the room of `v` on to a text that is longer by so much on each side, if that fits. */
static bool
take_room(struct text_room *room, const struct value *v, size_t before, size_t after)
{
	struct text_room *old = v->room;

	if (old == NULL || old->text == NULL || old->arena != room->arena || old->before < before ||
	    old->after < after)
		return false;
	room->text = old->text - before;
	room->before = old->before - before;
	room->after = old->after - after;
	old->text = NULL;
	return true;
}

/* A text that is mostly `v` is likely to grow again, on the sides on which it has grown. */
static void
make_room(struct text_room *room, const struct value *v, size_t before, size_t after)
{
	size_t len = before + v->str.len + after;
	size_t spare = v->str.len >= len / 2 ? len / 2 : 0;

	room->before = before > 0 || (v->room != NULL && v->room->before > 0) ? spare : 0;
	room->after = after > 0 || (v->room != NULL && v->room->after > 0) ? spare : 0;
	room->text =
	    (char *)arena_alloc(room->arena, room->before + len + room->after + 1) + room->before;
}

struct value *
joining_finish(struct joining *joining)
{
	if (joining->pieces == NULL)
		return value_from_buf(&joining->rest);
	end_short_piece(joining);

	const struct value *pieces = joining->pieces;
	struct value *joined = value_new(joining->rest.arena, VALUE_STR);
	struct text_room *room = ARENA_NEW(joining->rest.arena, struct text_room);
	size_t before;
	size_t longest = find_longest(pieces, &before);
	size_t after = joining->len - before - pieces->items[longest]->str.len;

	room->arena = joining->rest.arena;
	bool is_in_place = take_room(room, pieces->items[longest], before, after);
	if (!is_in_place)
		make_room(room, pieces->items[longest], before, after);
	/* The room is all zeros, so the NUL is there already. */
	for (size_t i = 0, at = 0; i < pieces->len; at += pieces->items[i++]->str.len)
		if (i != longest || !is_in_place)
			memcpy(
			    room->text + at, pieces->items[i]->str.ptr, pieces->items[i]->str.len);
	joined->str = (struct str){ room->text, joining->len };
	joined->room = room;
	return joined;
}

void
joining_put(struct value *dict, struct value *key, struct value *item)
{
	dict_put(dict, key, dict->is_open && item->kind == VALUE_STR ? item : joining_close(item));
}

struct value *
joining_close(struct value *v)
{
	if (v == NULL)
		return NULL;
	if (v->is_open) {
		v->is_open = false;
		for (size_t i = 0; i < v->len; i++)
			joining_close(v->items[i]);
	}
	if (v->kind != VALUE_STR || v->room == NULL)
		return v;
	if (v->room->text == NULL)
		v->str.ptr = str_dup(v->room->arena, v->str);
	v->room = NULL;
	return v;
}
