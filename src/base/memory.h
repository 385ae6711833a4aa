/* Where arenas and queues get their memory from. */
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
memory_checked(void *memory, size_t size)
{
	if (memory == NULL)
		log_fatal("out of memory (%zu bytes wanted)", size);
	return memory;
}

static inline void *
memory_zeroed(size_t size)
{
	return memory_checked(calloc(1, size), size);
}

static inline void *
memory_raw(size_t size)
{
	return memory_checked(malloc(size), size);
}

#endif
