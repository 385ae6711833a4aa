#include <stdint.h>
#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/merge.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"

static void
add_members(struct value *set, const struct value *list)
{
	for (size_t i = 0; i < list->len; i++)
		if (value_hashable(list->items[i]))
			set_add(set, list->items[i]);
}

/* Extends `first` in place if it is among `unions`, which keeps the set of each one's items. */
static struct value *
union_of_lists(
    struct arena *ar, struct value *first, const struct value *second, struct value *unions)
{
	struct value *members = dict_find(unions, value_int(ar, (intptr_t)first));
	struct value *added = list_new(ar);

	if (members == NULL) {
		first = value_copy(ar, first);
		members = container_new(ar, VALUE_SET);
		dict_put(unions, value_int(ar, (intptr_t)first), members);
		add_members(members, first);
	}
	for (size_t i = 0; i < second->len; i++) {
		struct value *item = second->items[i];

		if (value_hashable(item) ? dict_find(members, item) == NULL :
					   list_find(first, item) == CONTAINER_NOT_FOUND)
			list_add(added, item);
	}
	add_members(members, added);
	list_extend(first, added);
	return first;
}

void
merge_update_again(
    struct arena *ar, struct value *dest, const struct value *more, struct value *unions)
{
	if (!value_descend(more))
		return;
	for (size_t i = 0; i < more->len; i++) {
		struct value *old = dict_find(dest, more->keys[i]);
		struct value *item = more->items[i];

		if (value_is(old, VALUE_DICT) && item->kind == VALUE_DICT)
			merge_update_again(ar, old, item, unions);
		else if (unions != NULL && value_is(old, VALUE_LIST) && item->kind == VALUE_LIST)
			dict_put(dest, more->keys[i], union_of_lists(ar, old, item, unions));
		else
			dict_put(dest, more->keys[i], item);
	}
	value_ascend();
}

void
merge_update(struct arena *ar, struct value *dest, const struct value *more, bool merge_lists)
{
	merge_update_again(ar, dest, more, merge_lists ? dict_new(ar) : NULL);
}

void
merge_mirror(struct arena *ar, struct value *dest, const struct value *source)
{
	struct arena *scratch = arena_new();
	const struct value *old = container_clone(scratch, dest);

	container_clear(dest);
	for (size_t i = 0; i < source->len; i++) {
		size_t at = dict_index(old, source->keys[i]);
		/* Unlike value_equal(), this tells 1 from True, and one order from another. */
		bool is_same = at != CONTAINER_NOT_FOUND &&
		    strcmp(value_repr(scratch, old->items[at]),
			value_repr(scratch, source->items[i])) == 0;

		dict_put(dest, is_same ? old->keys[at] : value_copy(ar, source->keys[i]),
		    is_same ? old->items[at] : value_copy(ar, source->items[i]));
	}
	arena_free(scratch);
}

/* Each key of `first` that `second` has too gets a list of both values. */
static struct value *
pair_up(struct arena *ar, const struct value *first, const struct value *second)
{
	struct value *merged = dict_new(ar);

	for (size_t i = 0; i < first->len; i++) {
		struct value *other = dict_find(second, first->keys[i]);
		struct value *item = first->items[i];

		if (other != NULL) {
			item = tuple_pair(ar, item, other);
			item->kind = VALUE_LIST;
		}
		dict_put(merged, first->keys[i], item);
	}
	return merged;
}

struct value *
merge_dicts(struct arena *ar, struct value *first, struct value *second, const char *strategy,
    bool merge_lists, struct err *e)
{
	if (first->kind != VALUE_DICT || second->kind != VALUE_DICT)
		return err_null(e, "only two dicts can be merged, not %s and %s",
		    value_type_name(first), value_type_name(second));
	if (!str_among(strategy, "smart recurse overwrite list aggregate none"))
		return err_null(e,
		    "'%s' is not one of the merge strategies smart, recurse, overwrite, list, "
		    "aggregate and none",
		    strategy);
	if (strcmp(strategy, "list") == 0)
		return pair_up(ar, first, second);

	struct value *merged = value_copy(ar, first);
	/* Without the yamlex renderer's tags, aggregation goes one level deep. */
	if (str_among(strategy, "overwrite aggregate"))
		dict_extend(merged, second);
	else
		merge_update(ar, merged, second, merge_lists && strcmp(strategy, "none") != 0);
	return merged;
}

/* Looks `key` up in the first of the list's dicts that has it, or else uses it as an index. */
static struct value *
step_into_list(struct arena *ar, const struct value *list, struct value *key)
{
	int64_t index = 0;
	bool numeric = key->kind == VALUE_STR ? str_to_int(str_trim(key->str), 10, &index) :
						value_as_int(key, &index);

	if (numeric)
		key = value_int(ar, index);
	for (size_t i = 0; i < list->len; i++)
		if (dict_find(list->items[i], key) != NULL)
			return dict_find(list->items[i], key);
	if (index < 0)
		index += (int64_t)list->len;
	return numeric && index >= 0 && (uint64_t)index < list->len ? list->items[index] : NULL;
}

static struct value *
step(struct arena *ar, struct value *data, struct value *key)
{
	if (value_is(data, VALUE_LIST))
		return step_into_list(ar, data, key);
	if (!value_is(data, VALUE_DICT))
		return NULL;
	struct value *found = dict_find(data, key);
	if (found == NULL && key->kind == VALUE_STR)
		found = dict_find(data, yaml_argument(ar, key->str));
	return found;
}

struct value *
value_traverse(struct arena *ar, struct value *data, const char *path, const char *delimiter)
{
	struct str rest = str_of(path);
	struct str field;

	while (data != NULL && str_next_field(&rest, delimiter, &field))
		data = step(ar, data, value_str(ar, field));
	return data;
}

struct value *
value_traverse_by(struct arena *ar, struct value *data, struct value *path, const char *delimiter)
{
	if (path->kind == VALUE_STR)
		return value_traverse(ar, data, path->str.ptr, delimiter);
	if (!value_is_sequence(path))
		return step(ar, data, path);
	for (size_t i = 0; data != NULL && i < path->len; i++)
		data = step(ar, data, path->items[i]);
	return data;
}
