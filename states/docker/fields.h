/* Reads, builds and compares the nested dicts of Docker's API. */
#ifndef THINCTL_STATES_DOCKER_FIELDS_H
#define THINCTL_STATES_DOCKER_FIELDS_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"

/* The member of an answer at a path such as "State.Pid", or None. */
struct value *docker_field(const struct value *, const char *path) NONNULL_RESULT;
/* The same as text, which is empty if it is missing. */
const char *docker_text(const struct value *, const char *path) NONNULL_RESULT;
/* Sets such a member, and makes the dicts on the way. Does nothing if `item` is NULL or None. */
void docker_put(struct arena *, struct value *dict, const char *path, struct value *item);
/* A new dict with one member. */
struct value *docker_dict(struct arena *, const char *path, struct value *item) NONNULL_RESULT;

/* The dict {old, new}. Either may be NULL. */
struct value *docker_old_new(struct arena *, struct value *old, struct value *new) NONNULL_RESULT;

/*
 * Whether `found` has all that `wanted` has. A dict may have further members, a list may be in any
 * order, and a field that is left out equals 0, False or an empty list.
 */
bool docker_covers(const struct value *found, const struct value *wanted);
/* Whether each covers the other. */
bool docker_same(const struct value *, const struct value *);

#endif
