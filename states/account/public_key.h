/* SSH public keys, as authorized_keys and known_hosts hold them. */
#ifndef THINCTL_STATES_ACCOUNT_PUBLIC_KEY_H
#define THINCTL_STATES_ACCOUNT_PUBLIC_KEY_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/str.h"
#include "data/args.h"
#include "thin/agent.h"

#define FINGERPRINT_ROW(holder) \
	ARG(holder, fingerprint_hash_type, ARG_TEXT, "the digest for fingerprints", \
	    .fallback = "sha256")

struct public_key {
	const char *prefix; /* the options or the hosts; "" if there are none */
	const char *type;
	const char *blob; /* in base64 */
	const char *comment;
};

/* Reads "[PREFIX] TYPE BLOB [COMMENT]". Returns false for a line of another form. */
bool public_key_parse(struct arena *, struct str line, struct public_key *);
bool public_key_is_valid(const char *blob);
/* The full name of a type such as "ed25519", or NULL with an error. */
const char *public_key_type(struct task *, const char *name);
/* In Salt's form: hexadecimal pairs with colons between them. NULL for an unknown digest. */
const char *public_key_fingerprint(struct task *, const char *blob, const char *digest);

#endif
