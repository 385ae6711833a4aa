/*
 * Key pairs in PEM files, as stock openssl reads and writes them. Keys in memory are 32 raw bytes.
 */
#ifndef THINCTL_BUNDLE_FORMAT_KEYS_H
#define THINCTL_BUNDLE_FORMAT_KEYS_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"

#define KEY_SIZE 32

enum key_purpose {
	KEY_FOR_SIGNING, /* Ed25519 */
	KEY_FOR_A_HOST, /* X25519 */
};

/* Writes STEM.key, mode 0600, and STEM.pub. It replaces neither. */
int keys_generate(struct arena *, enum key_purpose, const char *stem, struct err *);
int keys_read(struct arena *, enum key_purpose, bool is_private, const char *path, struct str *key,
    struct err *);

/* The signature is over the 32 bytes of a digest. */
int keys_sign(
    struct arena *, struct str private_key, struct str digest, struct str *signature, struct err *);
bool keys_verify(struct str public_key, struct str digest, struct str signature);

/* X25519. Both fill KEY_SIZE bytes. */
bool keys_public_half(struct str private_key, unsigned char *public_key);
bool keys_agree(struct str private_key, struct str public_key, unsigned char *shared);

/* Gives the passphrase from `file`, or from the user if that is NULL. The programs supply it. */
typedef const char *passphrase_getter(struct arena *, const char *file, bool is_new, struct err *);

#endif
