/* The methods of sets, and of a dict's views that behave like sets. */

#include "base/arena.h"
#include "base/err.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/library.h"
#include "jinja/runtime.h"

/* Each set operation is described by the members that it keeps. */
enum {
	ONLY_LEFT = 1 << 0,
	IN_BOTH = 1 << 1,
	ONLY_RIGHT = 1 << 2,
	IN_PLACE = 1 << 3,
};

#define LINEAR_PROBES 9
#define HASH_MODULUS ((INT64_C(1) << 61) - 1)

/* The hash table behind one of Python's sets. */
struct table {
	struct value **slots;
	size_t size;
};

static void
table_insert(struct table *table, struct value *integer)
{
	int64_t hash = integer->integer % HASH_MODULUS;
	uint64_t perturbation = (uint64_t)(hash == -1 ? -2 : hash);

	for (size_t at = perturbation % table->size;;
	     at = (at * 5 + 1 + (perturbation >>= 5)) % table->size) {
		size_t last = at + (at + LINEAR_PROBES < table->size ? LINEAR_PROBES : 0);

		for (size_t probe = at; probe <= last; probe++) {
			if (table->slots[probe] == NULL) {
				table->slots[probe] = integer;
				return;
			}
		}
	}
}

static struct table
table_grown(struct arena *ar, struct table old, size_t members)
{
	struct table table = { .size = 8 };

	while (table.size <= members * (members > 50000 ? 2 : 4))
		table.size *= 2;
	table.slots = arena_array(ar, table.size, sizeof(struct value *));
	for (size_t i = 0; i < old.size; i++)
		if (old.slots[i] != NULL)
			table_insert(&table, old.slots[i]);
	return table;
}

/*
 * Puts a set of integers into Python's order, which is fixed, so files that Salt has written depend
 * on it. Other sets are left alone: Python's order for strings changes from run to run.
 */
static struct value *
in_python_order(struct arena *ar, struct value *set)
{
	struct table table = table_grown(ar, (struct table){ 0 }, 0);
	struct value *ordered = container_new(ar, VALUE_SET);

	for (size_t i = 0; i < set->len; i++) {
		if (set->items[i]->kind != VALUE_INT)
			return set;
		table_insert(&table, set->items[i]);
		if ((i + 1) * 5 >= (table.size - 1) * 3)
			table = table_grown(ar, table, i + 1);
	}
	for (size_t i = 0; i < table.size; i++)
		if (table.slots[i] != NULL)
			set_add(ordered, table.slots[i]);
	return ordered;
}

struct value *
library_set(struct jinja *j, struct value *iterable)
{
	const struct value *items = jinja_iterate(j, iterable);
	struct value *set = container_new(j->arena, VALUE_SET);

	for (size_t i = 0; items != NULL && i < items->len; i++) {
		if (jinja_check_key(j, items->items[i]) < 0)
			return NULL;
		set_add(set, items->items[i]);
	}
	return items != NULL ? in_python_order(j->arena, set) : NULL;
}

static struct value *
combine(struct jinja *j, struct value *left, struct value *right, int kept)
{
	struct value *result = container_new(j->arena, VALUE_SET);

	if ((left = library_set(j, left)) == NULL || (right = library_set(j, right)) == NULL)
		return NULL;
	for (size_t i = 0; i < left->len; i++)
		if (kept & (dict_find(right, left->items[i]) != NULL ? IN_BOTH : ONLY_LEFT))
			set_add(result, left->items[i]);
	for (size_t i = 0; kept & ONLY_RIGHT && i < right->len; i++)
		if (dict_find(left, right->items[i]) == NULL)
			set_add(result, right->items[i]);
	return jinja_check_items(j, (double)result->len) < 0 ? NULL :
							       in_python_order(j->arena, result);
}

static struct value *
method_combine(struct builtin_call *c)
{
	struct value *result = container_clone(c->arena, c->arg[0]);

	for (size_t i = 0; result != NULL && i < c->arg[1]->len; i++)
		result = combine(c->jinja, result, c->arg[1]->items[i], c->variant);
	if (result == NULL || !(c->variant & IN_PLACE))
		return result;
	container_clear(c->arg[0]);
	dict_extend(c->arg[0], result);
	return value_none();
}

static struct value *
method_has_none(struct builtin_call *c)
{
	const struct value *found = combine(c->jinja, c->arg[0], c->arg[1], c->variant);

	return found == NULL ? NULL : value_bool(found->len == 0);
}

static struct value *
method_add(struct builtin_call *c)
{
	if (jinja_check_key(c->jinja, c->arg[1]) < 0)
		return NULL;
	set_add(c->arg[0], c->arg[1]);
	return value_none();
}

static struct value *
method_remove(struct builtin_call *c)
{
	if (jinja_check_key(c->jinja, c->arg[1]) < 0)
		return NULL;
	size_t index = dict_index(c->arg[0], c->arg[1]);
	if (index == CONTAINER_NOT_FOUND && c->variant)
		return err_null(c->err, "%s is not in the set", value_repr(c->arena, c->arg[1]));
	container_remove_at(c->arg[0], index);
	return value_none();
}

static struct value *
method_pop(struct builtin_call *c)
{
	if (c->arg[0]->len == 0)
		return err_null(c->err, "pop: the set is empty");
	struct value *member = c->arg[0]->items[0];
	container_remove_at(c->arg[0], 0);
	return member;
}

const struct jinja_builtin library_set_methods[] = {
	{ "add", "self element", method_add, 0 },
	{ "difference", "self *others", method_combine, ONLY_LEFT },
	{ "difference_update", "self *others", method_combine, ONLY_LEFT | IN_PLACE },
	{ "discard", "self element", method_remove, false },
	{ "intersection", "self *others", method_combine, IN_BOTH },
	{ "intersection_update", "self *others", method_combine, IN_BOTH | IN_PLACE },
	{ "issubset", "self other", method_has_none, ONLY_LEFT },
	{ "issuperset", "self other", method_has_none, ONLY_RIGHT },
	{ "pop", "self", method_pop, 0 },
	{ "remove", "self element", method_remove, true },
	{ "symmetric_difference", "self *others", method_combine, ONLY_LEFT | ONLY_RIGHT },
	{ "symmetric_difference_update", "self *others", method_combine,
	    ONLY_LEFT | ONLY_RIGHT | IN_PLACE },
	{ "union", "self *others", method_combine, ONLY_LEFT | IN_BOTH | ONLY_RIGHT },
	{ "update", "self *others", method_combine, ONLY_LEFT | IN_BOTH | ONLY_RIGHT | IN_PLACE },
	{ 0 },
};

const struct jinja_builtin library_set_like_methods[] = {
	{ "isdisjoint", "self other", method_has_none, IN_BOTH },
	{ 0 },
};
