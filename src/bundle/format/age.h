/* Version 1 of the age format (age-encryption.org/v1), with X25519 and scrypt, on OpenSSL. */
#ifndef THINCTL_BUNDLE_FORMAT_AGE_H
#define THINCTL_BUNDLE_FORMAT_AGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/cipher.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "bundle/format/keys.h"
#include "data/value.h"

#define AGE_CHUNK_SIZE (64 * KIB)
#define AGE_TAG_SIZE CIPHER_TAG_SIZE

/* Whom to encrypt to, or what to decrypt with: keys, or else a passphrase. */
struct age_party {
	const struct value *keys; /* a list of bytes: public keys, or private ones */
	const char *passphrase;
};

struct age_stream {
	unsigned char key[KEY_SIZE];
	uint64_t counter;
};

/* Adds the header and the nonce, after which the chunks follow. */
int age_write_header(struct buf *, struct age_party, struct age_stream *, struct err *);
/* `start` holds at least the header and the nonce. Returns their length, or 0 with an error. */
size_t age_read_header(
    struct arena *, struct str start, struct age_party, struct age_stream *, struct err *);

/* Each chunk but the last is full. `out` takes AGE_TAG_SIZE bytes more, or fewer. */
int age_seal_chunk(struct age_stream *, struct str plain, bool last, char *out, struct err *);
int age_open_chunk(struct age_stream *, struct str sealed, bool last, char *out, struct err *);

#endif
