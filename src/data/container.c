#include <string.h>

#include "base/arena.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"

/* Smaller dicts are searched key by key. */
#define INDEXED_FROM 17
/* To build an index takes about as long as so many searches without one. */
#define SEARCHES_PER_INDEX 8
/* Smaller containers are copied at once. */
#define SHARED_FROM (32 >> (LIMIT_SHIFT / 2))

/*
 * An array of items that a container shares with its copies. Each sees a stretch of it, and none
 * changes what lies between `first` and `end`. One whose stretch reaches either may grow there; for
 * any other change it first moves to an array of its own. A dict's keys go the same way.
 */
struct sharing {
	struct value **start;
	struct value **first;
	struct value **end;
};

struct value_store {
	struct arena *arena;
	size_t capacity; /* counted from the first item */
	struct sharing *sharing;
	/* Open addressing; a slot holds a position plus one. See uses_index(). */
	uint32_t *slots;
	size_t slot_count;
	size_t compared; /* members, in searches without the index since it became outdated */
};

static bool
has_keys(const struct value *v)
{
	return value_is(v, VALUE_DICT) || value_is(v, VALUE_SET);
}

static bool
may_write(const struct value *v)
{
	if (!value_is_container(v) || v->store == NULL)
		log_fatal("a %s was changed like a container", value_type_name(v));
	return arena_may_write(v->store->arena);
}

/* For any change but an addition at the end. */
static void
outdate_index(const struct value *v)
{
	if (v->store->slots != NULL)
		v->store->slots[v->store->slot_count] = 0;
	v->store->compared = 0;
}

struct value *
container_new(struct arena *ar, enum value_kind kind)
{
	struct value *v = value_new(ar, kind);

	v->store = ARENA_NEW(ar, struct value_store);
	v->store->arena = ar;
	return v;
}

static struct value **
moved_array(const struct value *v, struct value *const *old)
{
	struct value **array =
	    arena_array(v->store->arena, v->store->capacity, sizeof(struct value *));

	return v->len > 0 ? memcpy(array, old, v->len * sizeof(struct value *)) : array;
}

/* Moves the members to arrays of the container's own. */
static void
make_room(struct value *v, size_t capacity)
{
	if (capacity == 0)
		return;
	v->store->sharing = NULL;
	v->store->capacity = capacity;
	v->items = moved_array(v, v->items);
	if (has_keys(v))
		v->keys = moved_array(v, v->keys);
}

/* Most containers of a state tree have one member or two. */
static void
reallocate(struct value *v)
{
	make_room(v, v->len == 2 ? 8 : MAX_OF(2 * v->len, 2));
}

static void
start_sharing(const struct value *v, struct value **start)
{
	v->store->sharing = ARENA_NEW(v->store->arena, struct sharing);
	*v->store->sharing = (struct sharing){ start, v->items, v->items + v->len };
}

static void
stop_sharing(struct value *v)
{
	if (v->store->sharing != NULL)
		reallocate(v);
}

static void
append(struct value *v, struct value *key, struct value *item)
{
	struct sharing *sharing = v->store->sharing;

	if (v->len >= v->store->capacity || (sharing != NULL && sharing->end != v->items + v->len))
		reallocate(v);
	else if (sharing != NULL)
		sharing->end++;
	v->items[v->len] = item;
	if (has_keys(v))
		v->keys[v->len] = key;
	v->len++;
}

static struct value *
empty_like(struct arena *ar, const struct value *v)
{
	struct value *empty = container_new(ar, v->kind);

	empty->flavor = v->flavor == FLAVOR_ORDERED ? FLAVOR_ORDERED : FLAVOR_PLAIN;
	return empty;
}

struct value *
container_clone(struct arena *ar, const struct value *v)
{
	struct value *clone = empty_like(ar, v);

	make_room(clone, v->len);
	for (size_t i = 0; i < v->len; i++)
		append(clone, has_keys(v) ? v->keys[i] : NULL, v->items[i]);
	return clone;
}

struct value *
container_share(struct arena *ar, const struct value *v)
{
	if (v->len < SHARED_FROM || v->store->arena != ar)
		return container_clone(ar, v);
	struct value *copy = empty_like(ar, v);

	if (v->store->sharing == NULL)
		start_sharing(v, v->items);
	copy->len = v->len;
	copy->items = v->items;
	copy->keys = v->keys;
	*copy->store = *v->store;
	/* The index goes to the copy, which is the one that is likely to grow. */
	v->store->slots = NULL;
	v->store->slot_count = 0;
	v->store->compared = 0;
	return copy;
}

/* Without its first member an array just starts later, so that a queue empties in linear time. */
static void
close_gap(struct value ***array, size_t len, size_t index)
{
	if (index == 0)
		++*array;
	else
		memmove(
		    *array + index, *array + index + 1, (len - index - 1) * sizeof(struct value *));
}

void
container_remove_at(struct value *v, size_t index)
{
	if (index >= v->len || !may_write(v))
		return;
	stop_sharing(v);
	close_gap(&v->items, v->len, index);
	if (has_keys(v))
		close_gap(&v->keys, v->len, index);
	v->store->capacity -= index == 0;
	v->len--;
	outdate_index(v);
}

void
container_clear(struct value *v)
{
	while (v->len > 0 && may_write(v))
		container_remove_at(v, v->len - 1);
}

/* Whether the two values are so alike that no template could tell them apart. */
static bool
indistinguishable(const struct value *a, const struct value *b)
{
	return a == b ||
	    (a->kind == b->kind && a->kind < VALUE_LIST && a->kind != VALUE_FLOAT &&
		value_equal(a, b));
}

void
container_replace(struct value *v, size_t index, struct value *item)
{
	if (index >= v->len || indistinguishable(v->items[index], item) || !may_write(v))
		return;
	stop_sharing(v);
	v->items[index] = item;
	if (!has_keys(v))
		outdate_index(v);
}

struct value *
list_new(struct arena *ar)
{
	return container_new(ar, VALUE_LIST);
}

struct value *
tuple_pair(struct arena *ar, struct value *first, struct value *second)
{
	struct value *pair = container_new(ar, VALUE_TUPLE);

	append(pair, NULL, first);
	append(pair, NULL, second);
	return pair;
}

void
list_add(struct value *list, struct value *item)
{
	if (may_write(list))
		append(list, NULL, item);
}

void
list_add_text(struct value *list, const char *text)
{
	list_add(list, value_text(list->store->arena, text));
}

void
list_insert(struct value *list, size_t index, struct value *item)
{
	if (!may_write(list))
		return;
	index = MIN_OF(index, list->len);
	stop_sharing(list);
	append(list, NULL, item);
	memmove(list->items + index + 1, list->items + index,
	    (list->len - index - 1) * sizeof(struct value *));
	list->items[index] = item;
	outdate_index(list);
}

void
list_extend(struct value *list, const struct value *more)
{
	size_t count = more == NULL ? 0 : more->len;

	for (size_t i = 0; i < count; i++)
		list_add(list, more->items[i]);
}

/* Moves the items to an array that has `room` before them, and as much after them. */
static void
make_front_room(struct value *list, size_t room)
{
	struct value_store *store = list->store;
	struct value **start =
	    arena_array(store->arena, room + list->len + room, sizeof(struct value *));

	list->items = memcpy(start + room, list->items, list->len * sizeof(struct value *));
	store->capacity = list->len + room;
	start_sharing(list, start);
}

struct value *
list_join(struct arena *ar, const struct value *head, const struct value *tail)
{
	bool grows_at_front = tail->len >= SHARED_FROM && tail->len > head->len;
	struct value *joined = container_share(ar, grows_at_front ? tail : head);
	struct value_store *store = joined->store;

	if (!grows_at_front) {
		list_extend(joined, tail);
		return joined;
	}
	if (store->sharing == NULL || store->sharing->first != joined->items ||
	    (size_t)(joined->items - store->sharing->start) < head->len)
		make_front_room(joined, MAX_OF(head->len, tail->len / 2));
	for (size_t i = head->len; i-- > 0;)
		*--joined->items = head->items[i];
	store->sharing->first = joined->items;
	store->capacity += head->len;
	joined->len += head->len;
	outdate_index(joined);
	return joined;
}

bool
list_has_text(const struct value *list, const char *text)
{
	struct value item = { .kind = VALUE_STR, .str = str_of(text) };

	return list_find(list, &item) != CONTAINER_NOT_FOUND;
}

struct value *
list_of(struct arena *ar, struct value *v)
{
	if (value_is_sequence(v))
		return v;
	struct value *list = list_new(ar);
	if (value_given(v))
		append(list, NULL, v);
	return list;
}

struct value *
list_split(struct arena *ar, struct value *v, const char *separator)
{
	if (!value_is(v, VALUE_STR))
		return list_of(ar, v);
	struct value *list = list_new(ar);
	struct str rest = v->str;
	struct str field;

	while (str_next_field(&rest, separator, &field))
		if (str_trim(field).len > 0)
			append(list, NULL, value_str(ar, str_trim(field)));
	return list;
}

struct value *
dict_new(struct arena *ar)
{
	return container_new(ar, VALUE_DICT);
}

struct value *
dict_new_ordered(struct arena *ar)
{
	struct value *dict = dict_new(ar);

	dict->flavor = FLAVOR_ORDERED;
	return dict;
}

/* Nearly every key is a text, and nearly every other text has another length or another start. */
static inline bool
is_text(const struct value *key, struct str text)
{
	return key->str.len == text.len && key->kind == VALUE_STR &&
	    (text.len == 0 ||
		(*key->str.ptr == *text.ptr && memcmp(key->str.ptr, text.ptr, text.len) == 0));
}

static inline bool
is_same_key(const struct value *a, const struct value *b)
{
	return value_is(b, VALUE_STR) ? is_text(a, b->str) : value_equal(a, b);
}

/* What a container is searched by: a dict's keys, or a list's items. */
static struct value **
members_of(const struct value *v)
{
	return has_keys(v) ? v->keys : v->items;
}

/* The slot that holds `key`, or the free one where it belongs. */
static uint32_t *
probe(const struct value *v, const struct value *key)
{
	const struct value_store *store = v->store;
	struct value *const *members = members_of(v);
	size_t at = value_hash(key) & (store->slot_count - 1);

	while (store->slots[at] != 0 && !is_same_key(members[store->slots[at] - 1], key))
		at = (at + 1) & (store->slot_count - 1);
	return &store->slots[at];
}

/*
 * Brings the index up to date. The entry after the last slot counts the members that it covers.
 * Of a list it leaves out the containers, which may change, and the repetitions.
 */
static void
refresh_index(const struct value *v)
{
	struct value_store *store = v->store;

	if (store->slot_count < 2 * v->len) {
		store->slot_count = MAX_OF(store->slot_count, 32);
		while (store->slot_count < 3 * v->len)
			store->slot_count *= 2;
		store->slots = arena_array(store->arena, store->slot_count + 1, sizeof(uint32_t));
	}
	uint32_t *covered = &store->slots[store->slot_count];
	if (*covered == 0)
		memset(store->slots, 0, store->slot_count * sizeof(uint32_t));
	for (; *covered < v->len; (*covered)++) {
		const struct value *member = members_of(v)[*covered];
		uint32_t *slot = has_keys(v) || member->kind < VALUE_LIST ? probe(v, member) : NULL;

		if (slot != NULL && *slot == 0)
			*slot = *covered + 1;
	}
}

/*
 * A dict gets its index at the first look-up. A list gets one only when searches have cost as much,
 * and so does a dict that has lost a key, since it may lose another before the index pays.
 */
static bool
uses_index(const struct value *v)
{
	const struct value_store *store = v->store;

	if (store->slots == NULL ? has_keys(v) : store->slots[store->slot_count] > 0)
		return true;
	return store->compared >= SEARCHES_PER_INDEX * v->len;
}

static size_t
search(struct value *const *members, size_t len, const struct value *wanted)
{
	for (size_t i = 0; i < len; i++)
		if (members[i] == wanted || is_same_key(members[i], wanted))
			return i;
	return CONTAINER_NOT_FOUND;
}

static size_t
search_long(const struct value *v, const struct value *wanted)
{
	if (!uses_index(v)) {
		size_t index = search(members_of(v), v->len, wanted);

		v->store->compared += MIN_OF(index, v->len);
		return index;
	}
	refresh_index(v);
	uint32_t slot = *probe(v, wanted);

	return slot == 0 ? CONTAINER_NOT_FOUND : slot - 1;
}

size_t
list_find(const struct value *list, const struct value *item)
{
	if (list == NULL)
		return CONTAINER_NOT_FOUND;
	if (value_is_sequence(list) && list->len >= INDEXED_FROM &&
	    (value_is(item, VALUE_STR) || value_is(item, VALUE_INT)))
		return search_long(list, item);
	return search(list->items, list->len, item);
}

size_t
dict_index(const struct value *dict, const struct value *key)
{
	if (!has_keys(dict))
		return CONTAINER_NOT_FOUND;
	return dict->len >= INDEXED_FROM ? search_long(dict, key) :
					   search(dict->keys, dict->len, key);
}

static size_t
index_of_text(const struct value *dict, const char *text)
{
	if (!has_keys(dict))
		return CONTAINER_NOT_FOUND;
	size_t len = strlen(text);

	if (dict->len >= INDEXED_FROM)
		return search_long(
		    dict, &(struct value){ .kind = VALUE_STR, .str = { text, len } });
	for (size_t i = 0; i < dict->len; i++)
		if (is_text(dict->keys[i], (struct str){ text, len }))
			return i;
	return CONTAINER_NOT_FOUND;
}

static struct value *
item_at(const struct value *dict, size_t index)
{
	return dict == NULL || index == CONTAINER_NOT_FOUND ? NULL : dict->items[index];
}

struct value *
dict_find(const struct value *dict, const struct value *key)
{
	return item_at(dict, dict_index(dict, key));
}

struct value *
dict_get(const struct value *dict, const char *key)
{
	return item_at(dict, index_of_text(dict, key));
}

const char *
dict_text(const struct value *dict, const char *key)
{
	const struct value *item = dict_get(dict, key);

	return value_is(item, VALUE_STR) ? item->str.ptr : NULL;
}

int64_t
dict_int(const struct value *dict, const char *key, int64_t fallback)
{
	const struct value *item = dict_get(dict, key);

	return value_is(item, VALUE_INT) ? item->integer : fallback;
}

void
dict_put(struct value *dict, struct value *key, struct value *item)
{
	size_t index = dict_index(dict, key);

	if (index != CONTAINER_NOT_FOUND)
		container_replace(dict, index, item);
	else if (may_write(dict))
		append(dict, key, item);
}

void
dict_set(struct value *dict, const char *key, struct value *item)
{
	dict_put(dict, value_text(dict->store->arena, key), item);
}

void
dict_set_text(struct value *dict, const char *key, const char *text)
{
	dict_set(dict, key, value_text(dict->store->arena, text));
}

void
dict_set_int(struct value *dict, const char *key, int64_t number)
{
	dict_set(dict, key, value_int(dict->store->arena, number));
}

void
dict_set_bool(struct value *dict, const char *key, bool truth)
{
	dict_set(dict, key, value_bool(truth));
}

struct value *
dict_ensure(struct value *dict, const char *key, enum value_kind kind)
{
	struct value *item = dict_get(dict, key);

	if (!value_is(item, kind)) {
		item = container_new(dict->store->arena, kind);
		dict_set(dict, key, item);
	}
	return item;
}

struct value *
dict_take(struct value *dict, const char *key)
{
	size_t index = index_of_text(dict, key);
	struct value *item = item_at(dict, index);

	if (item != NULL)
		container_remove_at(dict, index);
	return item;
}

void
dict_extend(struct value *dict, const struct value *more)
{
	for (size_t i = 0; has_keys(more) && i < more->len; i++)
		dict_put(dict, more->keys[i], more->items[i]);
}

struct value *
dict_keys(struct arena *ar, const struct value *dict)
{
	struct value *keys = list_new(ar);

	for (size_t i = 0; has_keys(dict) && i < dict->len; i++)
		append(keys, NULL, dict->keys[i]);
	return keys;
}

void
set_add(struct value *set, struct value *member)
{
	if (dict_find(set, member) == NULL)
		dict_put(set, member, member);
}

static struct value *
copy_scalar(struct arena *ar, const struct value *v)
{
	bool has_text = value_is_string(v) || v->kind == VALUE_BIGINT;
	struct value *copy = has_text ? value_str(ar, v->str) : ARENA_NEW(ar, struct value);
	struct str text = copy->str;

	*copy = *v;
	if (has_text)
		copy->str = text;
	return copy;
}

struct value *
value_copy(struct arena *ar, struct value *v)
{
	if (v->kind <= VALUE_BOOL || v->kind == VALUE_OBJECT)
		return v;
	if (!value_is_container(v))
		return copy_scalar(ar, v);

	struct value *copy = container_new(ar, v->kind);
	size_t size_before = arena_size(ar);

	copy->flavor = v->flavor;
	if (!value_descend(v))
		return copy;
	make_room(copy, v->len);
	for (size_t i = 0; i < v->len; i++) {
		if (arena_size(ar) - size_before > 1024 * MIB) {
			value_abandon_walk();
			break;
		}
		append(copy, has_keys(v) ? value_copy(ar, v->keys[i]) : NULL,
		    value_copy(ar, v->items[i]));
	}
	value_ascend();
	return copy;
}
