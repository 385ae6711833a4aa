#include <ctype.h>

#include "base/arena.h"
#include "base/ascii.h"
#include "base/buf.h"
#include "base/digest.h"
#include "base/encode.h"
#include "base/str.h"
#include "states/mysql/password.h"

#define SALT_SIZE 20
#define DEFAULT_THOUSANDS 5

const char *
mysql_native_hash(struct arena *ar, const char *password)
{
	struct str once = hex_decode(ar, str_of(digest_of(ar, DIGEST_SHA1, str_of(password))));
	char *hash = str_printf(ar, "*%s", digest_of(ar, DIGEST_SHA1, once));

	for (char *c = hash; *c != '\0'; c++)
		*c = (char)toupper((unsigned char)*c);
	return hash;
}

/* The digest of what the buffer holds, which is then empty. */
static struct str
take_digest(struct buf *input)
{
	const char *hex = digest_of(input->arena, DIGEST_SHA256, buf_str(input));

	buf_truncate(input, 0);
	return hex_decode(input->arena, str_of(hex));
}

static struct str
cycled(struct arena *ar, struct str bytes, size_t size)
{
	struct buf out = buf_new(ar);

	buf_repeat(&out, bytes, size / bytes.len + 1);
	return str_slice(buf_str(&out), 0, size);
}

/* Drepper's SHA-crypt. The C library's cannot be used, since it cuts MySQL's longer salt short. */
static struct str
sha_crypt(struct arena *ar, struct str key, struct str salt, int64_t rounds)
{
	struct buf in = buf_new(ar);

	buf_add(&in, key);
	buf_add(&in, salt);
	buf_add(&in, key);
	struct str sum = take_digest(&in);

	buf_add(&in, key);
	buf_add(&in, salt);
	buf_add(&in, cycled(ar, sum, key.len));
	for (size_t bits = key.len; bits > 0; bits >>= 1)
		buf_add(&in, bits & 1 ? sum : key);
	sum = take_digest(&in);
	buf_repeat(&in, key, key.len);
	key = cycled(ar, take_digest(&in), key.len);
	buf_repeat(&in, salt, 16 + (size_t)(unsigned char)sum.ptr[0]);
	salt = cycled(ar, take_digest(&in), salt.len);
	for (int64_t i = 0; i < rounds; i++) {
		buf_add(&in, i & 1 ? key : sum);
		buf_repeat(&in, salt, i % 3 != 0);
		buf_repeat(&in, key, i % 7 != 0);
		buf_add(&in, i & 1 ? sum : key);
		sum = take_digest(&in);
	}
	return sum;
}

/* Ten groups of three bytes that lie ten apart, and then the last two. */
static struct str
crypt_text(struct arena *ar, struct str sum)
{
	const unsigned char *b = (const unsigned char *)sum.ptr;
	struct buf out = buf_new(ar);

	for (unsigned group = 0; group <= 10; group++) {
		unsigned at = group * 21;
		unsigned bits = group < 10 ?
		    (unsigned)(b[at % 30] << 16 | b[(at + 10) % 30] << 8 | b[(at + 20) % 30]) :
		    (unsigned)(b[31] << 8 | b[30]);

		for (int left = group < 10 ? 4 : 3; left > 0; left--, bits >>= 6)
			buf_add_char(&out, ("./" ASCII_DIGITS ASCII_LETTERS)[bits & 63]);
	}
	return buf_str(&out);
}

/* The salted forms are "$A$" THOUSANDS "$" SALT HASH, and "$5$" SALT "$" HASH. */
bool
mysql_password_matches(struct arena *ar, const char *password, struct str stored)
{
	int64_t thousands = DEFAULT_THOUSANDS;
	struct str digits;

	if (str_skip(&stored, "$A$")) {
		if (!str_cut(stored, "$", &digits, &stored) || digits.len != 3 ||
		    !str_to_int(digits, 16, &thousands))
			return false;
	} else if (!str_skip(&stored, "$5$")) {
		return str_is(stored, mysql_native_hash(ar, password));
	}
	struct str salt = str_slice(stored, 0, SALT_SIZE);

	stored = str_from(stored, SALT_SIZE);
	str_skip(&stored, "$");
	return str_equal(
	    stored, crypt_text(ar, sha_crypt(ar, str_of(password), salt, thousands * 1000)));
}
