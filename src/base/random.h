/* Randomness from the kernel, fit for names and secrets. */
#ifndef THINCTL_BASE_RANDOM_H
#define THINCTL_BASE_RANDOM_H

#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/macros.h"

void random_fill(void *out, size_t size);
/* A uniform number below `bound`, which must not be 0. */
uint64_t random_below(uint64_t bound);
/* `bytes` random bytes in hexadecimal, two digits for each. */
char *random_hex(struct arena *, size_t bytes) NONNULL_RESULT;

#endif
