#include "base/arena.h"
#include "base/digest.h"
#include "base/encode.h"
#include "base/macros.h"
#include "base/random.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/filters/twister.h"

#define MIDDLE_WORD 397

/* The next index while seeding. After the last word it wraps around to word 1, not to word 0. */
static size_t
advance(uint32_t *state, size_t at)
{
	if (++at < TWISTER_WORDS)
		return at;
	state[0] = state[TWISTER_WORDS - 1];
	return 1;
}

static uint32_t
spread(uint32_t word, uint32_t factor)
{
	return (word ^ word >> 30) * factor;
}

void
twister_seed(struct twister *t, const uint32_t *key, size_t count)
{
	uint32_t *state = t->state;
	size_t at = 1;

	state[0] = 19650218;
	for (uint32_t i = 1; i < TWISTER_WORDS; i++)
		state[i] = spread(state[i - 1], 1812433253) + i;
	for (size_t i = 0; i < MAX_OF(count, TWISTER_WORDS); i++, at = advance(state, at))
		state[at] = (state[at] ^ spread(state[at - 1], 1664525)) + key[i % count] +
		    (uint32_t)(i % count);
	for (size_t i = 1; i < TWISTER_WORDS; i++, at = advance(state, at))
		state[at] = (state[at] ^ spread(state[at - 1], 1566083941)) - (uint32_t)at;
	state[0] = 0x80000000;
	t->next = 0;
}

/* The seed is the text followed by its SHA-512, read as one number. */
void
twister_seed_text(struct twister *t, struct arena *ar, struct str text)
{
	struct str digits = str_of(
	    str_printf(ar, "%s%s", hex_encode(ar, text), digest_of(ar, DIGEST_SHA512, text)));
	uint32_t *key = arena_array(ar, digits.len, sizeof(uint32_t));
	size_t count = 0;
	int64_t word = 0;

	while (str_skip(&digits, "0"))
		continue;
	while (digits.len > 0) {
		size_t start = digits.len - MIN_OF(digits.len, 2 * sizeof(uint32_t));

		str_to_int(str_from(digits, start), 16, &word);
		key[count++] = (uint32_t)word;
		digits.len = start;
	}
	twister_seed(t, key, MAX_OF(count, 1));
}

void
twister_seed_by(struct twister *t, struct arena *ar, const struct value *seed)
{
	uint32_t key[TWISTER_WORDS];

	if (value_given(seed)) {
		struct str text = seed->kind == VALUE_BYTES ? seed->str : value_show(ar, seed);

		twister_seed_text(t, ar, str_of(digest_of(ar, DIGEST_SHA512, text)));
		return;
	}
	random_fill(key, sizeof(key));
	twister_seed(t, key, COUNT_OF(key));
}

static uint32_t
next_word(struct twister *t)
{
	size_t at = t->next;

	t->next = (at + 1) % TWISTER_WORDS;
	uint32_t y = (t->state[at] & 0x80000000) | (t->state[t->next] & 0x7fffffff);
	y = t->state[(at + MIDDLE_WORD) % TWISTER_WORDS] ^ y >> 1 ^ (y & 1 ? 0x9908b0df : 0);
	t->state[at] = y;
	y ^= y >> 11;
	y ^= y << 7 & 0x9d2c5680;
	y ^= y << 15 & 0xefc60000;
	return y ^ y >> 18;
}

uint64_t
twister_below(struct twister *t, uint64_t bound)
{
	int bits = 64 - __builtin_clzll(bound);
	uint64_t number;

	do {
		number = next_word(t) >> (32 - MIN_OF(bits, 32));
		if (bits > 32)
			number |= (uint64_t)(next_word(t) >> (64 - bits)) << 32;
	} while (number >= bound);
	return number;
}

/* Up to this many items, Python samples from a shrinking pool. Above, it retries on a repeat. */
static size_t
pool_limit(size_t count)
{
	size_t table = 1;

	while (table < 3 * count)
		table *= 4;
	return 21 + (count > 5 ? table : 0);
}

struct value *
twister_sample(struct twister *t, struct arena *ar, const struct value *items, size_t count)
{
	struct value **pool = arena_array(ar, items->len + 1, sizeof(struct value *));
	struct value *sample = list_new(ar);
	bool shrinks = items->len <= pool_limit(count);

	for (size_t i = 0; i < items->len; i++)
		pool[i] = items->items[i];
	while (sample->len < count) {
		size_t size = items->len - (shrinks ? sample->len : 0);
		size_t at = (size_t)twister_below(t, size);

		if (pool[at] != NULL)
			list_add(sample, pool[at]);
		pool[at] = shrinks ? pool[size - 1] : NULL;
	}
	return sample;
}
