/* The filters that pick or shuffle at random, or repeatably from a seed. */

#include <inttypes.h>

#include "base/arena.h"
#include "base/digest.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/random.h"
#include "base/str.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/runtime.h"
#include "sls/filters/filters.h"
#include "sls/filters/twister.h"

static struct value *
sample(struct builtin_call *c, int64_t count, const struct value *seed)
{
	struct twister twister;

	if (count < 0 || (uint64_t)count > c->arg[0]->len)
		return err_null(
		    c->err, "cannot pick %" PRId64 " of %zu items", count, c->arg[0]->len);
	twister_seed_by(&twister, c->arena, seed);
	return twister_sample(&twister, c->arena, c->arg[0], (size_t)count);
}

static struct value *
filter_random_sample(struct builtin_call *c)
{
	return sample(c, c->arg[1]->integer, c->arg[2]);
}

static struct value *
filter_random_shuffle(struct builtin_call *c)
{
	return sample(c, (int64_t)c->arg[0]->len, c->arg[1]);
}

static struct value *
filter_random_str(struct builtin_call *c)
{
	size_t size = (size_t)c->arg[0]->integer;

	if (jinja_check_items(c->jinja, (double)size) < 0)
		return NULL;
	char *bytes = arena_alloc(c->arena, size + 1);
	random_fill(bytes, size);
	return value_str(
	    c->arena, (struct str){ base64_encode(c->arena, (struct str){ bytes, size }), size });
}

static struct value *
filter_random_hash(struct builtin_call *c)
{
	enum digest_kind kind = DIGEST_MD5;

	if (c->arg[0]->integer < 0)
		return err_null(c->err, "the size cannot be negative");
	if (value_truthy(c->arg[1]) && digest_by_name(c->arg[1]->str.ptr, &kind, c->err) < 0)
		return NULL;
	const char *number =
	    str_printf(c->arena, "%" PRIu64, random_below((uint64_t)c->arg[0]->integer + 1));
	return value_text(c->arena, digest_of(c->arena, kind, str_of(number)));
}

static struct value *
filter_gen_mac(struct builtin_call *c)
{
	unsigned char bytes[3];

	random_fill(bytes, sizeof(bytes));
	return value_printf(
	    c->arena, "%s:%02X:%02X:%02X", c->arg[0]->str.ptr, bytes[0], bytes[1], bytes[2]);
}

const struct jinja_builtin salt_random_filters[] = {
	{ "gen_mac", "prefix:t", filter_gen_mac, 0 },
	{ "rand_str", "size:i hash_type:s?", filter_random_hash, 0 },
	{ "random_hash", "size:i hash_type:s?", filter_random_hash, 0 },
	{ "random_sample", "value:l size:i seed?", filter_random_sample, 0 },
	{ "random_shuffle", "value:l seed?", filter_random_shuffle, 0 },
	{ "random_str", "size:i", filter_random_str, 0 },
	{ 0 },
};
