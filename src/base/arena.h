/*
 * An arena holds allocations that are all freed together, at the end of a run, a host, a render or
 * a state. Allocation never fails: a process that is out of memory exits. All memory is zeroed.
 */
#ifndef THINCTL_BASE_ARENA_H
#define THINCTL_BASE_ARENA_H

#include <stdbool.h>
#include <stddef.h>

#include "base/macros.h"

struct arena;
struct cells;

struct arena *arena_new(void) NONNULL_RESULT;
void arena_free(struct arena *);

void *arena_alloc(struct arena *, size_t size) NONNULL_RESULT;
void *arena_array(struct arena *, size_t count, size_t size) NONNULL_RESULT;
#define ARENA_NEW(ar, type) ((type *)arena_alloc((ar), sizeof(type)))

/* Returns `items`, or a larger copy, with room for item number `len`. Updates `*capacity`. */
void *arena_reserve(
    struct arena *, void *items, size_t len, size_t *capacity, size_t size) NONNULL_RESULT;

/* Bytes handed out so far, less those that have been collected. */
size_t arena_size(const struct arena *);

/*
 * What an arena hands out while it is collectable may be freed before the arena is, once nothing
 * points to it: see base/collector.h. Returns the former setting.
 */
bool arena_set_collectable(struct arena *, bool);
/* For the collector: the collectable memory of every arena, and the ordinary memory. */
void arena_visit_cells(void (*visit)(void *context, struct cells *), void *context);
void arena_visit_blocks(const struct arena *except,
    void (*visit)(void *context, const void *start, size_t size), void *context);

/* From now on `child` is freed and frozen with `parent`, and its writes count as the parent's. */
void arena_adopt(struct arena *parent, struct arena *child);

/*
 * Lists and dicts call arena_may_write() before they change. It returns false if the arena is
 * frozen, so a template can be tried without side effects. Either way the attempt is recorded:
 * arena_take_written() returns whether there has been one, and clears that record.
 */
void arena_freeze(struct arena *, bool frozen);
bool arena_may_write(struct arena *);
bool arena_take_written(struct arena *);

#endif
