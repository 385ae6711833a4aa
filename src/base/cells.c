#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/cells.h"
#include "base/macros.h"
#include "base/memory.h"

#define CELLS_PER_PAGE 64
#define ALL_USED UINT64_MAX

static size_t total;

static struct cell_page *
add_page(struct cells *cells, size_t cell_size, size_t cell_count)
{
	struct cell_page *page = memory_zeroed(sizeof(*page) + cell_size * cell_count);

	page->cell_size = cell_size;
	page->cell_count = cell_count;
	page->next = cells->pages;
	cells->pages = page;
	return page;
}

static char *
cell_at(struct cell_page *page, int index)
{
	return (char *)page->data + (size_t)index * page->cell_size;
}

static void *
take_cell(struct cells *cells, struct cell_page *page)
{
	int index = __builtin_ctzll(~page->used);

	page->used |= (uint64_t)1 << index;
	cells->size += page->cell_size;
	total += page->cell_size;
	return cell_at(page, index);
}

static struct cell_page **
pages_with_room(struct cells *cells, size_t size)
{
	return &cells->with_room[(size - 1) / CELL_ALIGNMENT];
}

void *
cells_alloc(struct cells *cells, size_t size)
{
	size = MAX_OF(size, 1);
	if (MEMORY_IS_SANITIZED || size > SMALL_CELL_MAX)
		return take_cell(cells, add_page(cells, size, 1));

	struct cell_page **first = pages_with_room(cells, size);
	if (*first == NULL)
		*first = add_page(
		    cells, (size + CELL_ALIGNMENT - 1) & ~(CELL_ALIGNMENT - 1), CELLS_PER_PAGE);
	void *cell = take_cell(cells, *first);
	if ((*first)->used == ALL_USED)
		*first = (*first)->next_with_room;
	return cell;
}

/* Frees the unreached cells of a page that has reached ones too. */
static void
sweep_page(struct cells *cells, struct cell_page *page)
{
	for (uint64_t dead = page->used & ~page->reached; dead != 0; dead &= dead - 1)
		memset(cell_at(page, __builtin_ctzll(dead)), 0, page->cell_size);
	page->used = page->reached;
	page->reached = 0;
	cells->size += (size_t)__builtin_popcountll(page->used) * page->cell_size;
	if (page->cell_count > 1 && page->used != ALL_USED) {
		struct cell_page **first = pages_with_room(cells, page->cell_size);

		page->next_with_room = *first;
		*first = page;
	}
}

void
cells_sweep(struct cells *cells)
{
	total -= cells->size;
	*cells = (struct cells){ .pages = cells->pages };
	for (struct cell_page **link = &cells->pages; *link != NULL;) {
		struct cell_page *page = *link;

		if (page->reached == 0) {
			*link = page->next;
			free(page);
		} else {
			sweep_page(cells, page);
			link = &page->next;
		}
	}
	total += cells->size;
}

void
cells_free(struct cells *cells)
{
	total -= cells->size;
	while (cells->pages != NULL) {
		struct cell_page *page = cells->pages;

		cells->pages = page->next;
		free(page);
	}
}

size_t
cells_total(void)
{
	return total;
}
