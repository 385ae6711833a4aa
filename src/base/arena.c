#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/cells.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/memory.h"

#define FIRST_BLOCK (4 * KIB)
#define LARGEST_BLOCK (32 * KIB)
#define ALIGNMENT _Alignof(max_align_t)

struct block {
	struct block *next;
	size_t size;
	max_align_t data[];
};

struct arena {
	struct block *blocks;
	char *spare;
	size_t spare_size;
	size_t next_block_size;
	size_t size;
	struct cells cells;
	uintptr_t older;
	uintptr_t newer;
	struct arena *parent;
	struct arena *first_child;
	struct arena *next_sibling;
	bool collectable;
	bool frozen;
	bool written;
};

/*
 * All arenas are in one list, for the collector. Its links are inverted, or else LeakSanitizer
 * would find every arena reachable.
 */
#define NO_ARENA UINTPTR_MAX

static uintptr_t newest = NO_ARENA;

static struct arena *
follow(uintptr_t link)
{
	return (struct arena *)~link;
}

static char *
add_block(struct arena *ar, size_t size)
{
	struct block *block = memory_zeroed(sizeof(*block) + size);

	block->size = size;
	block->next = ar->blocks;
	ar->blocks = block;
	return (char *)block->data;
}

struct arena *
arena_new(void)
{
	struct arena *ar = memory_zeroed(sizeof(*ar));

	ar->next_block_size = FIRST_BLOCK;
	ar->newer = NO_ARENA;
	ar->older = newest;
	newest = ~(uintptr_t)ar;
	if (ar->older != NO_ARENA)
		follow(ar->older)->newer = newest;
	return ar;
}

void
arena_free(struct arena *ar)
{
	if (ar == NULL)
		return;
	while (ar->first_child != NULL) {
		struct arena *child = ar->first_child;

		ar->first_child = child->next_sibling;
		arena_free(child);
	}
	while (ar->blocks != NULL) {
		struct block *block = ar->blocks;

		ar->blocks = block->next;
		free(block);
	}
	cells_free(&ar->cells);
	if (ar->older != NO_ARENA)
		follow(ar->older)->newer = ar->newer;
	*(ar->newer != NO_ARENA ? &follow(ar->newer)->older : &newest) = ar->older;
	free(ar);
}

void *
arena_alloc(struct arena *ar, size_t size)
{
	if (size > SIZE_MAX / 2)
		log_fatal("out of memory (%zu bytes wanted)", size);
	if (ar->collectable)
		return cells_alloc(&ar->cells, size);
	ar->size += size;
	if (MEMORY_IS_SANITIZED || size > FIRST_BLOCK)
		return add_block(ar, size);

	size = (MAX_OF(size, 1) + ALIGNMENT - 1) & ~(ALIGNMENT - 1);
	if (size > ar->spare_size) {
		ar->spare_size = ar->next_block_size;
		ar->spare = add_block(ar, ar->spare_size);
		ar->next_block_size = MIN_OF(2 * ar->next_block_size, LARGEST_BLOCK);
	}
	ar->spare += size;
	ar->spare_size -= size;
	return ar->spare - size;
}

void *
arena_array(struct arena *ar, size_t count, size_t size)
{
	size_t total;

	if (__builtin_mul_overflow(count, size, &total))
		log_fatal("out of memory (%zu items wanted)", count);
	return arena_alloc(ar, total);
}

void *
arena_reserve(struct arena *ar, void *items, size_t len, size_t *capacity, size_t size)
{
	if (len < *capacity)
		return items;
	*capacity = MAX_OF(2 * len, 4);
	void *larger = arena_array(ar, *capacity, size);
	if (len > 0)
		memcpy(larger, items, len * size);
	return larger;
}

size_t
arena_size(const struct arena *ar)
{
	return ar->size + ar->cells.size;
}

bool
arena_set_collectable(struct arena *ar, bool collectable)
{
	bool before = ar->collectable;

	ar->collectable = collectable;
	return before;
}

void
arena_visit_cells(void (*visit)(void *, struct cells *), void *context)
{
	for (struct arena *ar = follow(newest); ar != NULL; ar = follow(ar->older))
		visit(context, &ar->cells);
}

void
arena_visit_blocks(
    const struct arena *except, void (*visit)(void *, const void *, size_t), void *context)
{
	for (struct arena *ar = follow(newest); ar != NULL; ar = follow(ar->older))
		for (struct block *b = ar->blocks; ar != except && b != NULL; b = b->next)
			visit(context, b->data, b->size);
}

void
arena_adopt(struct arena *parent, struct arena *child)
{
	child->parent = parent;
	child->next_sibling = parent->first_child;
	parent->first_child = child;
}

void
arena_freeze(struct arena *ar, bool frozen)
{
	ar->frozen = frozen;
}

bool
arena_may_write(struct arena *ar)
{
	while (ar->parent != NULL)
		ar = ar->parent;
	ar->written = true;
	return !ar->frozen;
}

bool
arena_take_written(struct arena *ar)
{
	bool written = ar->written;

	ar->written = false;
	return written;
}
