/* The Mersenne Twister as Python uses it, so that a seed gives the same results as in Salt. */
#ifndef THINCTL_SLS_FILTERS_TWISTER_H
#define THINCTL_SLS_FILTERS_TWISTER_H

#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"

#define TWISTER_WORDS 624

struct twister {
	uint32_t state[TWISTER_WORDS];
	size_t next;
};

/* `key` is the seed's absolute value in one or more words, the least significant first. */
void twister_seed(struct twister *, const uint32_t *key, size_t count);
/* Python's seed for a str or bytes. */
void twister_seed_text(struct twister *, struct arena *, struct str);
/* Seeds as Salt does for sampling: with the SHA-512 of the value's text, or randomly for None. */
void twister_seed_by(struct twister *, struct arena *, const struct value *seed);
/* A number below `bound`, which must not be 0. */
uint64_t twister_below(struct twister *, uint64_t bound);
/* random.sample(). `count` must not be above the number of items. */
struct value *twister_sample(
    struct twister *, struct arena *, const struct value *items, size_t count) NONNULL_RESULT;

#endif
