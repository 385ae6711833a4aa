#include "wire/blocks.h"
#include "base/str.h"

#define FACTOR_2 (BLOCK_SUM_FACTOR * BLOCK_SUM_FACTOR)
#define FACTOR_3 (FACTOR_2 * BLOCK_SUM_FACTOR)
#define FACTOR_4 (FACTOR_2 * FACTOR_2)

uint64_t
block_sum(struct str block)
{
	const unsigned char *at = (const unsigned char *)block.ptr;
	const unsigned char *end = at + block.len;
	uint64_t sum = 0;

	/* Four at a time, so that the multiplications need not wait for one another. */
	for (; end - at >= 4; at += 4)
		sum = sum * FACTOR_4 +
		    (at[0] * FACTOR_4 + at[1] * FACTOR_3 + at[2] * FACTOR_2 +
			at[3] * BLOCK_SUM_FACTOR);
	for (; at < end; at++)
		sum = (sum + *at) * BLOCK_SUM_FACTOR;
	return sum;
}
