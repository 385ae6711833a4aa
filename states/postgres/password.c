#include <inttypes.h>
#include <string.h>

#include "base/arena.h"
#include "base/ascii.h"
#include "base/buf.h"
#include "base/digest.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/random.h"
#include "base/str.h"
#include "base/utf8.h"
#include "states/postgres/password.h"

#define SCRAM_MARK "SCRAM-SHA-256$"
#define SCRAM_ROUNDS 4096
/* A role may store a hash of its own making, whose rounds must not keep the agent busy for hours.
 */
#define SCRAM_ROUNDS_MAX 1000000
#define SCRAM_SALT_SIZE 16

/*
 * A SCRAM client normalizes the password first (SASLprep, RFC 4013), by tables that are too large
 * for the agent. These are the ranges of characters that it is known to leave as they are.
 */
static const uint32_t unchanged[][2] = { { 0x01, 0x7f }, { 0xa1, 0xa7 }, { 0xa9, 0xa9 },
	{ 0xab, 0xac }, { 0xae, 0xae }, { 0xb0, 0xb1 }, { 0xb6, 0xb7 }, { 0xbb, 0xbb },
	{ 0xbf, 0x131 }, { 0x134, 0x13e }, { 0x141, 0x148 }, { 0x14a, 0x17e }, { 0x1f4, 0x2af },
	{ 0x388, 0x3ce }, { 0x400, 0x482 }, { 0x5d0, 0x5ea }, { 0x621, 0x64a }, { 0x1ea0, 0x1ef9 },
	{ 0x2012, 0x2015 }, { 0x2018, 0x2023 }, { 0x20ac, 0x20ac }, { 0x2600, 0x27bf },
	{ 0x3041, 0x3096 }, { 0x30a1, 0x30fe }, { 0x4e00, 0x9fff }, { 0xac00, 0xd7a3 },
	{ 0x1f300, 0x1faff } };

static bool
is_normal(struct str password)
{
	for (size_t at = 0; at < password.len;) {
		uint32_t c = utf8_next(password, &at);
		size_t i = 0;

		while (i < COUNT_OF(unchanged) && c > unchanged[i][1])
			i++;
		if (i == COUNT_OF(unchanged) || c < unchanged[i][0])
			return false;
	}
	return true;
}

static bool
is_hash(const char *password)
{
	struct str rest = str_of(password);

	return str_starts(rest, SCRAM_MARK) ||
	    (str_skip(&rest, PG_MD5) && rest.len == 2 * (size_t)MD5_DIGEST_LENGTH &&
		str_only(rest, ASCII_HEX_LOWER));
}

static const char *
md5_hash(struct arena *ar, const char *role, const char *password)
{
	return str_printf(ar, PG_MD5 "%s",
	    digest_of(ar, DIGEST_MD5, str_of(str_printf(ar, "%s%s", password, role))));
}

/* PBKDF2, for one block. */
static struct str
stretched(struct arena *ar, struct str password, struct str salt, int64_t rounds)
{
	char *sum = arena_alloc(ar, SHA256_DIGEST_LENGTH);
	struct buf last = buf_new(ar);

	buf_add(&last, salt);
	buf_add(&last, STR("\0\0\0\1"));
	while (rounds-- > 0) {
		struct arena *round = arena_new();
		struct str next = digest_hmac(round, DIGEST_SHA256, password, buf_str(&last));

		for (size_t i = 0; i < SHA256_DIGEST_LENGTH; i++)
			sum[i] = (char)(sum[i] ^ next.ptr[i]);
		buf_truncate(&last, 0);
		buf_add(&last, next);
		arena_free(round);
	}
	return (struct str){ sum, SHA256_DIGEST_LENGTH };
}

/* RFC 5802. */
static const char *
scram_hash(struct arena *ar, const char *password, struct str salt, int64_t rounds)
{
	struct str key = stretched(ar, str_of(password), salt, rounds);
	struct str client = digest_hmac(ar, DIGEST_SHA256, key, STR("Client Key"));

	return str_printf(ar, SCRAM_MARK "%" PRId64 ":%s$%s:%s", rounds, base64_encode(ar, salt),
	    base64_encode(ar, hex_decode(ar, str_of(digest_of(ar, DIGEST_SHA256, client)))),
	    base64_encode(ar, digest_hmac(ar, DIGEST_SHA256, key, STR("Server Key"))));
}

const char *
pg_password_hash(struct task *t, const char *role, const char *password, bool scram)
{
	char salt[SCRAM_SALT_SIZE];

	if (is_hash(password))
		return password;
	if (!scram)
		return md5_hash(t->arena, role, password);
	if (!is_normal(str_of(password)))
		return err_null(t->err,
		    "the password has a character that SCRAM may rewrite, such as a combining "
		    "accent or a special space; give its hash instead");
	random_fill(salt, sizeof(salt));
	return scram_hash(t->arena, password, (struct str){ salt, sizeof(salt) }, SCRAM_ROUNDS);
}

bool
pg_password_matches(struct arena *ar, const char *role, const char *password, const char *method,
    const char *stored)
{
	struct str rest = str_of(stored);
	bool scram = str_skip(&rest, SCRAM_MARK);
	struct str field;
	struct err ignored;
	int64_t rounds;

	if (is_hash(password))
		return strcmp(password, stored) == 0;
	if (method != NULL && strcmp(method, scram ? PG_SCRAM : PG_MD5) != 0)
		return false;
	if (!scram)
		return strcmp(md5_hash(ar, role, password), stored) == 0;
	return str_next_field(&rest, ":", &field) && str_to_int(field, 10, &rounds) &&
	    rounds <= SCRAM_ROUNDS_MAX && str_next_field(&rest, "$", &field) &&
	    base64_decode(ar, field, &field, &ignored) == 0 &&
	    strcmp(scram_hash(ar, password, field, rounds), stored) == 0;
}
