/*
 * The part of an arena whose allocations can also be freed one by one. Only arena.c and collector.c
 * use it.
 */
#ifndef THINCTL_BASE_CELLS_H
#define THINCTL_BASE_CELLS_H

#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

#define CELL_ALIGNMENT _Alignof(max_align_t)
/* A larger cell has a page to itself. */
#define SMALL_CELL_MAX 128

/* Cells of one size, with a bit for each in the two masks. A free cell is all zeros. */
struct cell_page {
	struct cell_page *next;
	struct cell_page *next_with_room;
	size_t cell_size;
	size_t cell_count;
	uint64_t used;
	uint64_t reached;
	max_align_t data[];
};

struct cells {
	struct cell_page *pages;
	struct cell_page *with_room[SMALL_CELL_MAX / CELL_ALIGNMENT]; /* by size */
	size_t size; /* of the cells in use */
};

void *cells_alloc(struct cells *, size_t size) NONNULL_RESULT;
/* Frees every cell that is not marked as reached, and takes the marks off. */
void cells_sweep(struct cells *);
void cells_free(struct cells *);
/* The size of the cells in use, in all arenas together. */
size_t cells_total(void);

#endif
