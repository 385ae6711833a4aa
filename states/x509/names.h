/* The names in certificates: of subjects, of hosts and addresses, and of object identifiers. */
#ifndef THINCTL_STATES_X509_NAMES_H
#define THINCTL_STATES_X509_NAMES_H

#include <stdbool.h>

#include "base/str.h"
#include "data/value.h"
#include "thin/agent.h"

struct document;

/* Encoding goes on after a mistake, and keeps the error of the first. */
struct encoder {
	struct task *task;
	struct arena *arena;
	bool failed;
	struct str public_key; /* the subject's */
	struct str signer; /* the issuer's public key */
	const struct document *issuer; /* NULL if it is self-signed, or a request */
};

/* Sets the error "'TEXT' is not WHAT", and returns an empty slice. */
struct str encoder_reject(struct encoder *, struct str text, const char *what);

/*
 * A vocabulary is a text with a line for each term: its code, its name, and any other names. Names
 * match whatever their case and spaces. These return NULL for what it lacks.
 */
const char *term_code(struct arena *, const char *vocabulary, struct str name);
const char *term_name(struct arena *, const char *vocabulary, const char *code);
/* The name of an object identifier, or else its dotted numbers. And the reverse, as DER. */
const char *term_of_oid(struct arena *, const char *vocabulary, struct str body);
struct str term_encode_oid(struct encoder *, const char *vocabulary, struct str name);

/* The attributes of a subject, such as CN, in the order that a dict's are given. */
extern const char name_attributes[];

/* From RFC 4514's text, a list of its parts, or a dict by the attributes' first names. */
struct str name_encode(struct encoder *, const struct value *);
/* As RFC 4514's text. `attributes` may be NULL, or a dict that gets each attribute. */
struct value *name_show(struct arena *, struct str name, struct value *attributes);

/* From a text such as DNS:example.org. In a constraint, an address is a network. */
struct str general_name_encode(struct encoder *, struct str text, bool is_constraint);
struct value *general_names_show(struct arena *, struct str names);

#endif
