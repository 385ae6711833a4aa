#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/log.h"
#include "base/macros.h"

#define FIRST_BLOCK (4 * KIB)
#define LARGEST_BLOCK (256 * KIB)
#define ALIGNMENT _Alignof(max_align_t)

/* AddressSanitizer sees an overrun only if each allocation is a block of its own. */
#if defined(__SANITIZE_ADDRESS__) || defined(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
#define SHARE_BLOCKS false
#else
#define SHARE_BLOCKS true
#endif

struct block {
	struct block *next;
	max_align_t data[];
};

struct arena {
	struct block *blocks;
	char *spare;
	size_t spare_size;
	size_t next_block_size;
	size_t size;
	struct arena *parent;
	struct arena *first_child;
	struct arena *next_sibling;
	bool frozen;
	bool written;
};

static void *
allocate(size_t size)
{
	void *memory = calloc(1, size);

	if (memory == NULL)
		log_fatal("out of memory (%zu bytes wanted)", size);
	return memory;
}

static char *
add_block(struct arena *ar, size_t size)
{
	struct block *block = allocate(sizeof(*block) + size);

	block->next = ar->blocks;
	ar->blocks = block;
	return (char *)block->data;
}

struct arena *
arena_new(void)
{
	struct arena *ar = allocate(sizeof(*ar));

	ar->next_block_size = FIRST_BLOCK;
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
	free(ar);
}

void *
arena_alloc(struct arena *ar, size_t size)
{
	if (size > SIZE_MAX / 2)
		log_fatal("out of memory (%zu bytes wanted)", size);
	ar->size += size;
	if (!SHARE_BLOCKS || size > FIRST_BLOCK)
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
	return ar->size;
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
