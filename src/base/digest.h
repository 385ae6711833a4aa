/* Message digests, as lower-case hexadecimal text. */
#ifndef THINCTL_BASE_DIGEST_H
#define THINCTL_BASE_DIGEST_H

#include <openssl/md5.h>
#include <openssl/sha.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"

enum digest_kind {
	DIGEST_MD5,
	DIGEST_SHA1,
	DIGEST_SHA224,
	DIGEST_SHA256,
	DIGEST_SHA384,
	DIGEST_SHA512,
};

struct digest {
	enum digest_kind kind;
	union {
		MD5_CTX md5;
		SHA_CTX sha1;
		SHA256_CTX sha256;
		SHA512_CTX sha512;
	};
};

/* Find the algorithm by a name such as "sha256", or by the length of a hexadecimal digest. */
int digest_by_name(const char *name, enum digest_kind *, struct err *);
bool digest_by_length(size_t hex_length, enum digest_kind *);
const char *digest_name(enum digest_kind);

void digest_start(struct digest *, enum digest_kind);
void digest_add(struct digest *, struct str);
char *digest_finish(struct arena *, struct digest *) NONNULL_RESULT;
struct sink digest_sink(struct digest *);

char *digest_of(struct arena *, enum digest_kind, struct str) NONNULL_RESULT;
/* HMAC with MD5, SHA-1, SHA-224 or SHA-256. Unlike the others, it returns the bytes themselves. */
struct str digest_hmac(struct arena *, enum digest_kind, struct str key, struct str text);
char *digest_of_file(struct arena *, enum digest_kind, const char *path, struct err *);

#endif
