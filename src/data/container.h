/*
 * Lists, tuples, dicts and sets. Read them through `len`, `items` and `keys`; change them only
 * through these functions, which do nothing while the container's arena is frozen.
 */
#ifndef THINCTL_DATA_CONTAINER_H
#define THINCTL_DATA_CONTAINER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"

#define CONTAINER_NOT_FOUND SIZE_MAX

struct value *container_new(struct arena *, enum value_kind) NONNULL_RESULT;
/* A shallow copy: a container of the same kind, with the same members. */
struct value *container_clone(struct arena *, const struct value *) NONNULL_RESULT;
/*
 * The same, but within one arena the two share their arrays for as long as they can. So it takes
 * constant time, and so does adding to the latest of a line of such copies.
 */
struct value *container_share(struct arena *, const struct value *) NONNULL_RESULT;
void container_remove_at(struct value *, size_t index);
void container_clear(struct value *);
/* Replaces an item of a list, or a dict's value. */
void container_replace(struct value *, size_t index, struct value *item);

/* The list functions also work on a tuple while it is being built. */
struct value *list_new(struct arena *) NONNULL_RESULT;
struct value *tuple_pair(struct arena *, struct value *, struct value *) NONNULL_RESULT;
void list_add(struct value *list, struct value *item);
void list_add_text(struct value *list, const char *);
void list_insert(struct value *list, size_t index, struct value *item);
void list_extend(struct value *list, const struct value *more);
/* A new list or tuple with the items of both. It shares the longer one's array. */
struct value *list_join(struct arena *, const struct value *, const struct value *) NONNULL_RESULT;
size_t list_find(const struct value *list, const struct value *item);
bool list_has_text(const struct value *list, const char *);
/* Returns a sequence unchanged, [] for NULL or None, and [value] for any other value. */
struct value *list_of(struct arena *, struct value *) NONNULL_RESULT;
/* Splits a str, strips the pieces and drops empty ones. Other values go through list_of(). */
struct value *list_split(struct arena *, struct value *, const char *separator) NONNULL_RESULT;

/* Look-ups give NULL for a missing key, and for a `dict` that is NULL or not a dict or set. */
struct value *dict_new(struct arena *) NONNULL_RESULT;
struct value *dict_new_ordered(struct arena *) NONNULL_RESULT;
size_t dict_index(const struct value *dict, const struct value *key);
struct value *dict_find(const struct value *dict, const struct value *key);
struct value *dict_get(const struct value *dict, const char *key);
/* The value if it is a str, or else NULL; the value if it is an int, or else `fallback`. */
const char *dict_text(const struct value *dict, const char *key);
int64_t dict_int(const struct value *dict, const char *key, int64_t fallback);

/* The key must not change while the dict is in use. An existing key keeps its place. */
void dict_put(struct value *dict, struct value *key, struct value *item);
void dict_set(struct value *dict, const char *key, struct value *item);
void dict_set_text(struct value *dict, const char *key, const char *text);
void dict_set_int(struct value *dict, const char *key, int64_t);
void dict_set_bool(struct value *dict, const char *key, bool);
/* The container under `key`, which is made if it is missing or of another kind. */
struct value *dict_ensure(struct value *dict, const char *key, enum value_kind) NONNULL_RESULT;
/* Removes the key, and returns its value. */
struct value *dict_take(struct value *dict, const char *key);
/* Python's dict.update(): one level deep. `more` may be NULL. */
void dict_extend(struct value *dict, const struct value *more);
struct value *dict_keys(struct arena *, const struct value *dict) NONNULL_RESULT;
void set_add(struct value *set, struct value *member);

/* A deep copy, which shares nothing with the original's arena but objects and origins. */
struct value *value_copy(struct arena *, struct value *) NONNULL_RESULT;

#endif
