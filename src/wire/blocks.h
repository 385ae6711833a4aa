/*
 * What master and agent must agree on to send only the parts of a file that the host lacks. The
 * host's old file is cut into blocks of one size, and each is known by its sum.
 *
 * A sum can be rolled along a file byte by byte. It is no digest, and blocks with equal sums can be
 * made on purpose, so the file that is put together must still be checked.
 */
#ifndef THINCTL_WIRE_BLOCKS_H
#define THINCTL_WIRE_BLOCKS_H

#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"
#include "base/str.h"

#define BLOCK_SIZE_MIN KIB
#define BLOCK_SIZE_MAX MIB
#define BLOCK_COUNT_MAX ((size_t)1 << 20)
/* A sample has the sum of one block in so many. */
#define BLOCK_SAMPLE_STRIDE 32
#define BLOCK_SUM_FACTOR UINT64_C(0x9e3779b97f4a7c15)

/* Starts each piece of a delta: copy these old blocks, then the rest of the piece. Big-endian. */
struct block_run {
	uint32_t first;
	uint32_t count;
};

/* Starts at 0, and for each byte adds that and multiplies by BLOCK_SUM_FACTOR. */
uint64_t block_sum(struct str);

#endif
