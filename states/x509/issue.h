/* Makes certificates and signing requests from `fields`, a dict of Salt's arguments. */
#ifndef THINCTL_STATES_X509_ISSUE_H
#define THINCTL_STATES_X509_ISSUE_H

#include <stdbool.h>

#include "data/value.h"
#include "states/x509/document.h"
#include "thin/agent.h"

struct issued {
	struct document document;
	struct str signer; /* the public key that its signature is checked with */
	struct value *pinned; /* a list: which of the serial number and the dates were given */
};

/* A field as text. NULL if it is not given. */
const char *field_text(struct arena *, const struct value *fields, const char *name);
/* Loads the key in a field, with the passphrase in NAME_passphrase. */
int field_key(struct task *, const struct value *fields, const char *name, struct key *);
/* Loads signing_private_key, and signing_cert, which must be that key's. Returns 0 without one. */
int field_signer(struct task *, const struct value *fields, struct key *, struct document *);

/* Follows signing_policy and ca_server. A draft is not signed, and leaves no copy. */
int issue_certificate(struct task *, struct value *fields, bool is_draft, struct issued *);
int issue_request(struct task *, struct value *fields, bool is_draft, struct issued *);

/* Adds what a state compares of a document to a dict. */
void issued_describe(struct arena *, const struct document *, struct value *properties);
/*
 * Describes the one that is there, and whether the right key has signed it. It is expiring if it
 * has less than `days` left and a new one would last longer. NULL stands for `usual_days`.
 */
int issued_compare(struct task *, const struct issued *draft, const struct document *,
    const struct value *days, int usual_days, struct value *found);
/* The same properties as a state wants them. */
struct value *issued_wanted(struct arena *, const struct issued *draft);

#endif
