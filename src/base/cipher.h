/* ChaCha20-Poly1305. It is for the master: OpenSSL's ciphers would more than double the agent. */
#ifndef THINCTL_BASE_CIPHER_H
#define THINCTL_BASE_CIPHER_H

#include <stdbool.h>

#include "base/str.h"

#define CIPHER_KEY_SIZE 32
#define CIPHER_NONCE_SIZE 12
#define CIPHER_TAG_SIZE 16

/*
 * Encrypts if `sealing`, and else decrypts. The tag follows the ciphertext, so `result` takes
 * CIPHER_TAG_SIZE bytes more than `in`, or fewer. Returns false if the tag is wrong.
 */
bool cipher_transform(bool sealing, const unsigned char *key, const unsigned char *nonce,
    struct str in, void *result);

#endif
