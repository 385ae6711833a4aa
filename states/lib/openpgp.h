/* Just enough of OpenPGP to sort public keys into files. Signatures are left to apt and GnuPG. */
#ifndef THINCTL_STATES_LIB_OPENPGP_H
#define THINCTL_STATES_LIB_OPENPGP_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/value.h"

struct openpgp_key {
	struct str packets; /* the key with its user IDs, subkeys and signatures */
	struct value *fingerprints; /* in upper case; the primary key's is first */
	const char *user; /* its first user ID, or "" */
};

/* The packets in a text's armoured blocks, or the bytes themselves if it has none. */
int openpgp_dearmor(struct arena *, struct str, struct str *packets, struct err *);
struct str openpgp_armor(struct arena *, struct str packets);
/* Takes the next key off `*rest`. False at the end, and at what is not a public key. */
bool openpgp_next_key(struct arena *, struct str *rest, struct openpgp_key *);
/* Whether the key or a subkey has this ID or fingerprint, which is in upper case. */
bool openpgp_key_is(const struct openpgp_key *, const char *id);

#endif
