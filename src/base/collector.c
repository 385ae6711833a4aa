#include <stdint.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "base/arena.h"
#include "base/cells.h"
#include "base/collector.h"
#include "base/macros.h"
#include "base/memory.h"

#if MEMORY_IS_SANITIZED
#include <sanitizer/asan_interface.h>
#endif

/* Ordinary trees never get this far, and so pay nothing. */
#define GROWTH_MIN (4 * MIB >> LIMIT_SHIFT)

/* Memory of any type is read as words, including the gaps between the stack's variables. */
typedef uintptr_t __attribute__((may_alias)) word;
#define READS_ANY_MEMORY __attribute__((no_sanitize_address))

struct span {
	const word *at;
	const word *end;
};

struct collection {
	struct arena *scratch;
	struct cell_page **pages; /* of all arenas, by address */
	size_t page_count;
	size_t page_capacity;
	struct span *unread;
	size_t unread_count;
	size_t unread_capacity;
	size_t bytes_read;
};

static struct {
	size_t kept;
	size_t bytes_read;
} last;

/* To wait for as many bytes as a collection reads keeps its time in step with the work. */
bool
collector_is_due(void)
{
#ifdef COLLECT_AT_EVERY_STEP
	return true;
#else
	size_t total = cells_total();

	last.kept = MIN_OF(last.kept, total);
	return total - last.kept > MAX_OF(last.bytes_read, GROWTH_MIN);
#endif
}

static void
list_pages(void *context, struct cells *cells)
{
	struct collection *c = context;

	for (struct cell_page *page = cells->pages; page != NULL; page = page->next) {
		c->pages = arena_reserve(c->scratch, c->pages, c->page_count, &c->page_capacity,
		    sizeof(struct cell_page *));
		c->pages[c->page_count++] = page;
	}
}

static int
compare_pages(const void *left, const void *right)
{
	uintptr_t a = (uintptr_t)(*(struct cell_page *const *)left);
	uintptr_t b = (uintptr_t)(*(struct cell_page *const *)right);

	return (a > b) - (a < b);
}

static uintptr_t
end_of(const struct cell_page *page)
{
	return (uintptr_t)page->data + page->cell_count * page->cell_size;
}

/* NULL if the address is in no cell. */
static struct cell_page *
page_of(const struct collection *c, uintptr_t address)
{
	struct cell_page *const *first = c->pages;

	if (address < (uintptr_t)*first || address >= end_of(first[c->page_count - 1]))
		return NULL;
	for (size_t count = c->page_count; count > 1; count -= count / 2)
		first += (uintptr_t)first[count / 2] <= address ? count / 2 : 0;
	return address >= (uintptr_t)(*first)->data && address < end_of(*first) ? *first : NULL;
}

static void
read_later(struct collection *c, const void *start, size_t size)
{
	const word *first = start;

	c->unread = arena_reserve(
	    c->scratch, c->unread, c->unread_count, &c->unread_capacity, sizeof(struct span));
	c->unread[c->unread_count++] = (struct span){ first, first + size / sizeof(word) };
	c->bytes_read += size;
}

static void
reach(struct collection *c, uintptr_t address)
{
	struct cell_page *page = page_of(c, address);

	if (page == NULL)
		return;
	size_t index = (address - (uintptr_t)page->data) / page->cell_size;
	uint64_t bit = (uint64_t)1 << index;

	if ((page->used & ~page->reached & bit) != 0) {
		page->reached |= bit;
		read_later(c, (char *)page->data + index * page->cell_size, page->cell_size);
	}
}

/* Marks the cells that this memory points to, those that they point to, and so on. */
READS_ANY_MEMORY static void
reach_from(void *context, const void *start, size_t size)
{
	struct collection *c = context;

	read_later(c, start, size);
	while (c->unread_count > 0) {
		struct span *span = &c->unread[c->unread_count - 1];

		if (span->at == span->end)
			c->unread_count--;
		else
			reach(c, *span->at++);
	}
}

/* The kernel puts AT_RANDOM's bytes on the stack, above the frame of main(). */
READS_ANY_MEMORY __attribute__((noinline)) static void
reach_from_stack(struct collection *c)
{
	const word *frame = __builtin_frame_address(0);
	size_t size = getauxval(AT_RANDOM) - (uintptr_t)frame;

	reach_from(c, frame, size);
#if MEMORY_IS_SANITIZED
	/* AddressSanitizer may keep a function's variables elsewhere. */
	for (size_t i = 0; i < size / sizeof(word); i++) {
		void *start;
		void *end;

		if (__asan_addr_is_in_fake_stack(
			__asan_get_current_fake_stack(), (void *)frame[i], &start, &end) != NULL)
			reach_from(c, start, (size_t)((char *)end - (char *)start));
	}
#endif
}

static void
sweep(UNUSED void *context, struct cells *cells)
{
	cells_sweep(cells);
}

void
collector_run(void)
{
	struct collection c = { .scratch = arena_new() };

	/* This saves the callers' registers on the stack. */
	__builtin_unwind_init();
	arena_visit_cells(list_pages, &c);
	if (c.page_count > 0) {
		qsort(c.pages, c.page_count, sizeof(struct cell_page *), compare_pages);
		reach_from_stack(&c);
		arena_visit_blocks(c.scratch, reach_from, &c);
		arena_visit_cells(sweep, NULL);
	}
	last.kept = cells_total();
	last.bytes_read = c.bytes_read;
	arena_free(c.scratch);
}
