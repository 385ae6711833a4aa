/* The module `random`. With a seed it picks what Salt picks, so a cron entry keeps its minute. */

#include "base/arena.h"
#include "base/ascii.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/random.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/filters/twister.h"
#include "sls/functions/functions.h"
#include "sls/host/function.h"

#define TEXT_LENGTH_MAX 1000000
#define PUNCTUATION "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"
#define WHITESPACE " \t\n\r\v\f"

struct get_str_args {
	int64_t length;
	const char *chars;
	bool lowercase;
	bool uppercase;
	bool digits;
	bool punctuation;
	bool whitespace;
	bool printable;
};

static const struct arg_spec get_str_spec[] = {
	ARG(struct get_str_args, length, ARG_INT, "in characters", .fallback = "20"),
	ARG(struct get_str_args, chars, ARG_TEXT, "use just these", .fallback = "''"),
	ARG(struct get_str_args, lowercase, ARG_BOOL, "use small letters", .fallback = "True"),
	ARG(struct get_str_args, uppercase, ARG_BOOL, "use capitals", .fallback = "True"),
	ARG(struct get_str_args, digits, ARG_BOOL, "use digits", .fallback = "True"),
	ARG(struct get_str_args, punctuation, ARG_BOOL, "use punctuation", .fallback = "True"),
	ARG(struct get_str_args, whitespace, ARG_BOOL, "use white space"),
	ARG(struct get_str_args, printable, ARG_BOOL, "use all of those"),
	{ 0 },
};

static const char *
alphabet_of(struct arena *ar, const struct get_str_args *a)
{
	if (a->printable)
		return ASCII_LOWER ASCII_UPPER ASCII_DIGITS PUNCTUATION WHITESPACE;
	if (*a->chars != '\0')
		return a->chars;
	return str_printf(ar, "%s%s%s%s%s", a->lowercase ? ASCII_LOWER : "",
	    a->uppercase ? ASCII_UPPER : "", a->digits ? ASCII_DIGITS : "",
	    a->punctuation ? PUNCTUATION : "", a->whitespace ? WHITESPACE : "");
}

static struct value *
random_get_str(struct sls_call *c, const void *args)
{
	const struct get_str_args *a = args;
	struct str alphabet = str_of(alphabet_of(c->arena, a));
	size_t size = utf8_length(alphabet);
	struct buf text = buf_new(c->arena);

	if (size == 0)
		return err_null(c->err, "random.get_str: no characters are left to choose from");
	if (a->length > TEXT_LENGTH_MAX)
		return err_null(
		    c->err, "random.get_str: the length is at most %d", TEXT_LENGTH_MAX);
	for (int64_t i = 0; i < a->length; i++) {
		size_t at = utf8_offset(alphabet, random_below(size));

		utf8_add(&text, utf8_next(alphabet, &at));
	}
	return value_from_buf(&text);
}

struct shadow_args {
	const char *crypt_salt;
	const char *password;
	const char *algorithm;
};

static const struct arg_spec shadow_spec[] = {
	ARG(struct shadow_args, crypt_salt, ARG_TEXT, "the salt; by default a random one"),
	ARG(struct shadow_args, password, ARG_TEXT, "by default a random one"),
	ARG(struct shadow_args, algorithm, ARG_TEXT, "md5, sha256 or sha512", .fallback = "sha512"),
	{ 0 },
};

static struct value *
random_shadow_hash(struct sls_call *c, const void *args)
{
	const struct shadow_args *a = args;
	struct value *positional = list_new(c->arena);

	list_add_text(positional, a->password != NULL ? a->password : random_hex(c->arena, 16));
	list_add_text(positional, a->crypt_salt);
	list_add_text(positional, a->algorithm);
	return sls_function_forward(c, "shadow.gen_password", positional, dict_new(c->arena));
}

/* A number from 0 to `most`. */
static int
draw(struct sls_call *c, const struct value *seed, uint64_t most, uint64_t *number)
{
	struct twister twister;
	int64_t whole;

	if (most == UINT64_MAX)
		return err_set(c->err, "random: the range is too wide");
	if (!value_given(seed)) {
		*number = random_below(most + 1);
		return 0;
	}
	if (value_as_int(seed, &whole)) {
		uint64_t size = whole < 0 ? -(uint64_t)whole : (uint64_t)whole;
		const uint32_t key[] = { (uint32_t)size, (uint32_t)(size >> 32) };

		twister_seed(&twister, key, key[1] != 0 ? 2 : 1);
	} else if (seed->kind == VALUE_STR || seed->kind == VALUE_BYTES) {
		twister_seed_text(&twister, c->arena, seed->str);
	} else {
		return err_set(c->err,
		    "random: a seed is text or a whole number of up to 64 bits, not %s",
		    value_repr(c->arena, seed));
	}
	*number = twister_below(&twister, most + 1);
	return 0;
}

struct pick_args {
	int64_t start;
	int64_t end;
	struct value *items;
	int64_t size;
	struct value *seed;
};

#define SEED_ROW ARG(struct pick_args, seed, ARG_ANY, "the same seed gives the same result")
#define ITEMS_ROW \
	ARG_NAMED("value", struct pick_args, items, ARG_LIST, "the items", .required = true)

static const struct arg_spec rand_int_spec[] = {
	ARG(struct pick_args, start, ARG_INT, "the lowest", .fallback = "1"),
	ARG(struct pick_args, end, ARG_INT, "the highest", .fallback = "10"),
	SEED_ROW,
	{ 0 },
};

static struct value *
random_rand_int(struct sls_call *c, const void *args)
{
	const struct pick_args *a = args;
	uint64_t number;

	if (a->end < a->start)
		return err_null(c->err, "random: there is no number in that range");
	if (draw(c, a->seed, (uint64_t)a->end - (uint64_t)a->start, &number) < 0)
		return NULL;
	return value_int(c->arena, (int64_t)((uint64_t)a->start + number));
}

static const struct arg_spec seed_spec[] = {
	ARG_NAMED(
	    "range", struct pick_args, size, ARG_INT, "the number is below this", .fallback = "10"),
	ARG_NAMED("hash", struct pick_args, seed, ARG_ANY, "the seed; by default the host's name"),
	{ 0 },
};

static struct value *
random_seed(struct sls_call *c, const void *args)
{
	struct pick_args a = *(const struct pick_args *)args;

	a.end = a.size > 0 ? a.size - 1 : -1;
	if (!value_given(a.seed))
		a.seed = value_text(c->arena, c->host->id);
	return random_rand_int(c, &a);
}

static const struct arg_spec shuffle_spec[] = { ITEMS_ROW, SEED_ROW, { 0 } };

static const struct arg_spec sample_spec[] = {
	ITEMS_ROW,
	ARG(struct pick_args, size, ARG_INT, "how many to pick", .required = true),
	SEED_ROW,
	{ 0 },
};

static struct value *
random_sample(struct sls_call *c, const void *args)
{
	const struct pick_args *a = args;
	struct twister twister;

	if (a->size < 0 || (uint64_t)a->size > a->items->len)
		return err_null(
		    c->err, "random.sample: the size must be from 0 to %zu", a->items->len);
	twister_seed_by(&twister, c->arena, a->seed);
	return twister_sample(&twister, c->arena, a->items, (size_t)a->size);
}

static struct value *
random_shuffle(struct sls_call *c, const void *args)
{
	struct pick_args a = *(const struct pick_args *)args;

	a.size = (int64_t)a.items->len;
	return random_sample(c, &a);
}

const struct sls_function sls_random_functions[] = {
	DEFINE("random.get_str", "A random text, fit for a password.", get_str_spec,
	    struct get_str_args, random_get_str),
	DEFINE("random.rand_int", "A random number in a range.", rand_int_spec, struct pick_args,
	    random_rand_int),
	DEFINE("random.sample", "Some items of a list, at random.", sample_spec, struct pick_args,
	    random_sample),
	DEFINE("random.seed", "A number that is always the same for a host.", seed_spec,
	    struct pick_args, random_seed),
	DEFINE("random.shadow_hash", "A password's hash for /etc/shadow.", shadow_spec,
	    struct shadow_args, random_shadow_hash),
	DEFINE("random.shuffle", "A list in random order.", shuffle_spec, struct pick_args,
	    random_shuffle),
	{ .run = NULL },
};
