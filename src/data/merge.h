/* Salt's ways to combine nested dicts, and to reach into them. */
#ifndef THINCTL_DATA_MERGE_H
#define THINCTL_DATA_MERGE_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"

/*
 * Updates `dest` in place, recursively. What is taken from `more` is shared, not copied. With
 * `merge_lists`, a list gains the items that it lacks instead of being replaced.
 */
void merge_update(struct arena *, struct value *dest, const struct value *more, bool merge_lists);
/*
 * The same for many updates of one dict. To merge lists, give each call the same dict as `unions`,
 * and otherwise NULL. A list that one call has made then grows in place in the later ones.
 */
void merge_update_again(
    struct arena *, struct value *dest, const struct value *more, struct value *unions);
/*
 * Makes the dict `dest`, which is in the arena, a deep copy of `source`. What it has already is
 * kept, so that reloading takes memory only for what has changed.
 */
void merge_mirror(struct arena *, struct value *dest, const struct value *source);

/* A new dict by one of the strategies smart, recurse, overwrite, list, aggregate and none. */
struct value *merge_dicts(struct arena *, struct value *first, struct value *second,
    const char *strategy, bool merge_lists, struct err *);

/* Follows a path such as "users:0:name" through dicts and lists. NULL if it leads nowhere. */
struct value *value_traverse(
    struct arena *, struct value *data, const char *path, const char *delimiter);
/* The same with the path as a value: text, a single key, or a list of keys. */
struct value *value_traverse_by(
    struct arena *, struct value *data, struct value *path, const char *delimiter);

#endif
