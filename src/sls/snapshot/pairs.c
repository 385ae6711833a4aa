#include "base/arena.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/snapshot/pairs.h"

static const char *
declaration_of(struct arena *ar, const struct value *state)
{
	return str_printf(ar, "%s %s", dict_text(state, "module"), dict_text(state, "id"));
}

/* A state whose name or function has changed still has its ID and its module. */
static void
pair_by_declaration(
    struct arena *ar, const struct value *old, const struct value *new, struct pairs *pairs)
{
	struct value *left = dict_new(ar);

	for (size_t i = old->len; i-- > 0;)
		if (!pairs->is_kept[i])
			list_add(dict_ensure(left, declaration_of(ar, old->items[i]), VALUE_LIST),
			    value_int(ar, (int64_t)i));
	for (size_t i = 0; i < new->len; i++) {
		struct value *numbers = dict_get(left, declaration_of(ar, new->items[i]));

		if (pairs->old_of[i] != CONTAINER_NOT_FOUND || !value_truthy(numbers))
			continue;
		pairs->old_of[i] = (size_t)numbers->items[numbers->len - 1]->integer;
		pairs->is_kept[pairs->old_of[i]] = true;
		container_remove_at(numbers, numbers->len - 1);
	}
}

/* The states that have stayed are the longest sequence whose old numbers rise. */
static void
find_moves(struct arena *ar, size_t count, struct pairs *pairs)
{
	size_t *ends = arena_array(ar, count + 1, sizeof(size_t)); /* by length: its last state */
	size_t *before = arena_array(ar, count + 1, sizeof(size_t));
	size_t longest = 0;

	ends[0] = CONTAINER_NOT_FOUND;
	for (size_t i = 0; i < count; i++) {
		size_t low = 0;

		if (pairs->old_of[i] == CONTAINER_NOT_FOUND)
			continue;
		for (size_t high = longest; low < high;) {
			size_t middle = low + (high - low + 1) / 2;

			if (pairs->old_of[ends[middle]] < pairs->old_of[i])
				low = middle;
			else
				high = middle - 1;
		}
		pairs->has_moved[i] = true;
		before[i] = ends[low];
		ends[low + 1] = i;
		longest += low == longest;
	}
	for (size_t i = ends[longest]; i != CONTAINER_NOT_FOUND; i = before[i])
		pairs->has_moved[i] = false;
}

struct pairs
pairs_find(struct arena *ar, const struct value *old, const struct value *new)
{
	struct pairs pairs = { arena_array(ar, new->len + 1, sizeof(size_t)),
		arena_array(ar, new->len + 1, sizeof(bool)),
		arena_array(ar, old->len + 1, sizeof(bool)) };

	for (size_t i = 0; i < new->len; i++) {
		pairs.old_of[i] = dict_index(old, new->keys[i]);
		if (pairs.old_of[i] != CONTAINER_NOT_FOUND)
			pairs.is_kept[pairs.old_of[i]] = true;
	}
	pair_by_declaration(ar, old, new, &pairs);
	find_moves(ar, new->len, &pairs);
	return pairs;
}
