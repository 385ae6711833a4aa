/*
 * Keys, and all that needs the host's openssl. A private key reaches that program through a pipe
 * and a passphrase through its environment, so neither is in an argument or a temporary file.
 */
#ifndef THINCTL_STATES_X509_KEY_H
#define THINCTL_STATES_X509_KEY_H

#include <stdbool.h>
#include <stdint.h>

#include "base/str.h"
#include "data/value.h"
#include "thin/agent.h"

struct key {
	struct str pem; /* not encrypted */
	struct str public_key; /* DER */
	const char *encoding; /* how it was stored */
	bool is_encrypted;
};

/* How a key or a certificate is to be stored. */
struct packing {
	const char *encoding;
	const char *passphrase;
	const char *friendly_name;
	const char *cipher;
	bool is_compatible; /* PKCS #12 as older programs read it */
};

/*
 * The bytes that an argument stands for: it is PEM, an absolute path, or DER as hexadecimal or
 * base64. `what` names it in errors, since the argument itself may be a private key.
 */
int material_read(struct task *, const char *what, const struct value *, struct str *);
/* pem, der, pkcs7_pem, pkcs7_der or pkcs12. */
const char *material_encoding(struct str);
/* Whether it has a private key in PEM or DER. */
bool material_has_key(struct str);
/* The certificates or the key of PKCS #12, as PEM. Returns 1, 0 if it cannot be opened, or -1. */
int pkcs12_open(struct task *, struct str, const char *passphrase, bool wants_key, struct str *);
/* `key` may be NULL, and `certificates`, which is PEM, may be empty. */
int pkcs12_pack(
    struct task *, const struct key *, struct str certificates, struct packing, struct str *);

/* Returns 1, 0 with the error set if the bytes are no key that the passphrase opens, or -1. */
int key_parse(struct task *, struct str, const char *passphrase, struct key *);
int key_load(
    struct task *, const char *what, const struct value *, const char *passphrase, struct key *);
/* Fails unless there can be such a key. A `size` of 0 is the usual one. */
int key_check_kind(struct task *, const char *algo, int64_t size);
int key_generate(struct task *, const char *algo, int64_t size, struct key *);
int key_pack(struct task *, const struct key *, struct packing, struct str *);

/* These three take a public key. The size is None for a kind that has only one. */
const char *key_algo(struct arena *, struct str);
struct value *key_size(struct arena *, struct str);
struct str key_identifier(struct arena *, struct str);

/* The encoded name of the signature that a key makes with a digest, which may be NULL. */
int signature_choose(struct task *, struct str public_key, const char *digest, struct str *);
const char *signature_name(struct arena *, struct str algorithm);
/* As OpenSSL calls it, such as sha256WithRSAEncryption. */
const char *signature_usual_name(struct arena *, struct str algorithm);
int key_sign(
    struct task *, const struct key *, struct str algorithm, struct str data, struct str *);
/* Returns 1, 0 or -1. */
int key_verify(struct task *, struct str public_key, struct str algorithm, struct str data,
    struct str signature);

#endif
