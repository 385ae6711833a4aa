/* What gets signed: certificates, signing requests and revocation lists. */
#ifndef THINCTL_STATES_X509_DOCUMENT_H
#define THINCTL_STATES_X509_DOCUMENT_H

#include <stdbool.h>
#include <stdint.h>

#include "base/str.h"
#include "data/value.h"
#include "states/x509/key.h"
#include "thin/agent.h"

#define EXTENSION_REQUEST "1.2.840.113549.1.9.14"
#define SERIAL_BYTES_MAX 20

enum document_kind {
	DOCUMENT_CERTIFICATE,
	DOCUMENT_REQUEST,
	DOCUMENT_REVOCATIONS,
};

/* The slices are DER, and empty where a kind has no such part. A draft has no signature. */
struct document {
	enum document_kind kind;
	struct str der;
	struct str signed_part;
	struct str algorithm;
	struct str signature;
	struct str issuer;
	struct str subject;
	struct str public_key;
	/* These three are without their own tag and length. */
	struct str serial;
	struct str extensions;
	struct str revoked;
	int64_t version;
	int64_t not_before;
	int64_t not_after;
};

extern const char *const document_nouns[];

bool document_parse(struct arena *, enum document_kind, struct str der, struct document *);
/* A list with the DER of each one in PEM, DER or PKCS #7. */
struct value *documents_in(struct arena *, enum document_kind, struct str);
/* The first that an argument holds; see material_read(). */
int document_load(
    struct task *, enum document_kind, const char *what, const struct value *, struct document *);
/* The DER of all the certificates that a list of such arguments holds. */
struct value *document_load_chain(struct task *, const struct value *arguments);
/* The public key of any key, certificate or request. */
int public_key_load(
    struct task *, const char *what, const struct value *, const char *passphrase, struct str *);

int document_draft(
    struct task *, enum document_kind, struct str members, struct str algorithm, struct document *);
int document_sign(struct task *, const struct key *, struct document *);
/* Returns 1, 0 or -1. */
int document_verify(struct task *, const struct document *, struct str public_key);

int document_check_encoding(struct task *, enum document_kind, const char *encoding, size_t others);
/* `others` is a list of further certificates, or NULL. Only PKCS #12 uses `key`. */
int document_pack(struct task *, const struct document *, const struct value *others,
    const struct key *, struct packing, struct str *);

const char *serial_show(struct arena *, struct str serial);
/* From a number or hexadecimal digits, to the body of an integer. */
int serial_parse(struct task *, const struct value *, struct str *serial);
/* The entries of a revocation list, by their serial numbers. */
struct value *document_revocations(struct arena *, const struct document *);

#endif
