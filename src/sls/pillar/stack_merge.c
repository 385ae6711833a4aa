#include "sls/pillar/stack_merge.h"
#include "base/macros.h"
#include "data/container.h"
#include "data/show.h"

#define MARK "__"

enum strategy {
	MERGE_LAST,
	MERGE_FIRST,
	OVERWRITE,
	REMOVE,
};

static const char *const strategy_names[] = { "merge-last", "merge-first", "overwrite", "remove" };

/* A dict has the mark as a key, and a list in a dict that is its first item. NULL if none. */
static const struct value *
take_mark(struct value *v)
{
	if (v->kind == VALUE_DICT)
		return dict_take(v, MARK);
	const struct value *mark =
	    v->kind == VALUE_LIST && v->len > 0 ? dict_get(v->items[0], MARK) : NULL;

	if (mark != NULL)
		container_remove_at(v, 0);
	return mark;
}

static struct value *
without_marks(struct value *v)
{
	take_mark(v);
	for (size_t i = 0; v->kind == VALUE_DICT && i < v->len; i++)
		without_marks(v->items[i]);
	return v;
}

static int
take_strategy(struct arena *ar, struct value *v, struct err *e)
{
	const struct value *mark = take_mark(v);

	for (size_t i = 0; i < COUNT_OF(strategy_names); i++)
		if (mark == NULL || value_is_text(mark, strategy_names[i]))
			return (int)i;
	return err_set(e, MARK " must be merge-last, merge-first, overwrite or remove, not %s",
	    value_repr(ar, mark));
}

static struct value *
merge_lists(struct arena *ar, struct value *stack, struct value *more, enum strategy strategy)
{
	struct value *merged = list_new(ar);

	if (strategy == MERGE_FIRST)
		list_extend(merged, more);
	for (size_t i = 0; i < stack->len; i++)
		if (strategy != REMOVE || list_find(more, stack->items[i]) == CONTAINER_NOT_FOUND)
			list_add(merged, stack->items[i]);
	if (strategy == MERGE_LAST)
		list_extend(merged, more);
	return merged;
}

static struct value *
merge_keys(struct arena *ar, struct value *stack, struct value *more, enum strategy strategy,
    struct err *e)
{
	for (size_t i = 0; i < more->len; i++) {
		size_t at = dict_index(stack, more->keys[i]);
		struct value *item = more->items[i];

		if (strategy == REMOVE) {
			if (at != CONTAINER_NOT_FOUND)
				container_remove_at(stack, at);
			continue;
		}
		if (at == CONTAINER_NOT_FOUND)
			item = without_marks(item);
		else if (strategy == MERGE_FIRST)
			item = stack_merge(ar, without_marks(item), stack->items[at], e);
		else
			item = stack_merge(ar, stack->items[at], item, e);
		if (item == NULL)
			return NULL;
		dict_put(stack, more->keys[i], item);
	}
	return stack;
}

struct value *
stack_merge(struct arena *ar, struct value *stack, struct value *more, struct err *e)
{
	if (stack->kind != more->kind || (more->kind != VALUE_DICT && more->kind != VALUE_LIST))
		return without_marks(more);
	int strategy = take_strategy(ar, more, e);

	if (strategy < 0)
		return NULL;
	if (strategy == OVERWRITE)
		return without_marks(more);
	return more->kind == VALUE_LIST ? merge_lists(ar, stack, more, (enum strategy)strategy) :
					  merge_keys(ar, stack, more, (enum strategy)strategy, e);
}
