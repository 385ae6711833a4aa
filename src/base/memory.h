/* Where arenas get their memory from. */
#ifndef THINCTL_BASE_MEMORY_H
#define THINCTL_BASE_MEMORY_H

#include <stdbool.h>
#include <stdlib.h>

#include "base/log.h"

/*
 * AddressSanitizer sees an overrun only if each allocation is a block of its own, and it moves
 * variables off the stack, where the collector must find them. gcc and clang announce it
 * differently.
 */
#if defined(__SANITIZE_ADDRESS__)
#define MEMORY_IS_SANITIZED 1
#elif defined(__has_feature)
#define MEMORY_IS_SANITIZED __has_feature(address_sanitizer)
#else
#define MEMORY_IS_SANITIZED 0
#endif

static inline void *
memory_zeroed(size_t size)
{
	void *memory = calloc(1, size);

	if (memory == NULL)
		log_fatal("out of memory (%zu bytes wanted)", size);
	return memory;
}

#endif
