#include <strings.h>

#include "base/digest.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"

#define HMAC_BLOCK 64
#define HMAC_INNER_PAD 0x36
#define HMAC_OUTER_PAD 0x5c

/* OpenSSL's low-level calls: its EVP interface would add 1.6 MB to the static agent. */
static const struct {
	const char *name;
	size_t size;
} kinds[] = {
	[DIGEST_MD5] = { "md5", MD5_DIGEST_LENGTH },
	[DIGEST_SHA1] = { "sha1", SHA_DIGEST_LENGTH },
	[DIGEST_SHA224] = { "sha224", SHA224_DIGEST_LENGTH },
	[DIGEST_SHA256] = { "sha256", SHA256_DIGEST_LENGTH },
	[DIGEST_SHA384] = { "sha384", SHA384_DIGEST_LENGTH },
	[DIGEST_SHA512] = { "sha512", SHA512_DIGEST_LENGTH },
};

int
digest_by_name(const char *name, enum digest_kind *kind, struct err *e)
{
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		if (strcasecmp(name, kinds[i].name) == 0) {
			*kind = (enum digest_kind)i;
			return 0;
		}
	}
	return err_set(e,
	    "'%s' is not one of the hash types md5, sha1, sha224, sha256, sha384 and sha512", name);
}

bool
digest_by_length(size_t hex_length, enum digest_kind *kind)
{
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		if (hex_length == 2 * kinds[i].size) {
			*kind = (enum digest_kind)i;
			return true;
		}
	}
	return false;
}

const char *
digest_name(enum digest_kind kind)
{
	return kinds[kind].name;
}

void
digest_start(struct digest *d, enum digest_kind kind)
{
	d->kind = kind;
	if (kind == DIGEST_MD5)
		MD5_Init(&d->md5);
	else if (kind == DIGEST_SHA1)
		SHA1_Init(&d->sha1);
	else if (kind == DIGEST_SHA224)
		SHA224_Init(&d->sha256);
	else if (kind == DIGEST_SHA256)
		SHA256_Init(&d->sha256);
	else if (kind == DIGEST_SHA384)
		SHA384_Init(&d->sha512);
	else
		SHA512_Init(&d->sha512);
}

void
digest_add(struct digest *d, struct str s)
{
	if (d->kind == DIGEST_MD5)
		MD5_Update(&d->md5, s.ptr, s.len);
	else if (d->kind == DIGEST_SHA1)
		SHA1_Update(&d->sha1, s.ptr, s.len);
	else if (d->kind <= DIGEST_SHA256)
		SHA256_Update(&d->sha256, s.ptr, s.len);
	else
		SHA512_Update(&d->sha512, s.ptr, s.len);
}

char *
digest_finish(struct arena *ar, struct digest *d)
{
	unsigned char raw[SHA512_DIGEST_LENGTH];

	if (d->kind == DIGEST_MD5)
		MD5_Final(raw, &d->md5);
	else if (d->kind == DIGEST_SHA1)
		SHA1_Final(raw, &d->sha1);
	else if (d->kind <= DIGEST_SHA256)
		SHA256_Final(raw, &d->sha256);
	else
		SHA512_Final(raw, &d->sha512);
	return hex_encode(ar, (struct str){ (const char *)raw, kinds[d->kind].size });
}

static int
write_to_digest(void *context, struct str piece, UNUSED struct err *e)
{
	digest_add(context, piece);
	return 0;
}

struct sink
digest_sink(struct digest *d)
{
	return (struct sink){ write_to_digest, d };
}

char *
digest_of(struct arena *ar, enum digest_kind kind, struct str s)
{
	struct digest d;

	digest_start(&d, kind);
	digest_add(&d, s);
	return digest_finish(ar, &d);
}

static struct str
digest_keyed(struct arena *ar, enum digest_kind kind, struct str key, int pad, struct str text)
{
	char block[HMAC_BLOCK];
	struct digest d;

	for (size_t i = 0; i < sizeof(block); i++)
		block[i] = (char)((i < key.len ? key.ptr[i] : 0) ^ pad);
	digest_start(&d, kind);
	digest_add(&d, (struct str){ block, sizeof(block) });
	digest_add(&d, text);
	return hex_decode(ar, str_of(digest_finish(ar, &d)));
}

struct str
digest_hmac(struct arena *ar, enum digest_kind kind, struct str key, struct str text)
{
	if (key.len > HMAC_BLOCK)
		key = hex_decode(ar, str_of(digest_of(ar, kind, key)));
	return digest_keyed(
	    ar, kind, key, HMAC_OUTER_PAD, digest_keyed(ar, kind, key, HMAC_INNER_PAD, text));
}

char *
digest_of_file(struct arena *ar, enum digest_kind kind, const char *path, struct err *e)
{
	struct digest d;

	digest_start(&d, kind);
	return fs_stream(path, digest_sink(&d), e) < 0 ? NULL : digest_finish(ar, &d);
}
