/* DER, the encoding of certificates, and PEM, its form as text. */
#ifndef THINCTL_STATES_X509_DER_H
#define THINCTL_STATES_X509_DER_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/value.h"

enum der_tag {
	DER_NONE,
	DER_BOOLEAN,
	DER_INTEGER,
	DER_BITS,
	DER_OCTETS,
	DER_NULL,
	DER_OID,
	DER_ENUMERATED = 0x0a,
	DER_UTF8 = 0x0c,
	DER_PRINTABLE = 0x13,
	DER_IA5 = 0x16,
	DER_UTC_TIME,
	DER_TIME,
	DER_BMP = 0x1e,
	DER_SEQUENCE = 0x30,
	DER_SET,
	DER_FIELD = 0x80, /* plus its number */
	DER_NESTED = 0xa0, /* a field that holds other elements */
};

#define NOTHING STR("")
#define DAY_SECONDS 86400
#define DAYS_MAX 1000000

struct der {
	int tag; /* DER_NONE if there is no such element; the slices are then empty */
	struct str body;
	struct str whole;
};

/* Takes the next element off `*rest`. */
struct der der_next(struct str *rest);
/* The same, but only if it has that tag. */
struct der der_optional(struct str *rest, int tag);
struct der der_first(struct str);
/* A member of the first element. */
struct der der_member(struct str, size_t index);

struct str der_wrap(struct arena *, int tag, struct str body);
struct str der_pair(struct arena *, int tag, struct str, struct str);
struct str der_concat(struct arena *, struct str, struct str);
/* A number that is not negative, from its bytes with the highest first. */
struct str der_unsigned(struct arena *, int tag, struct str bytes);
struct str der_number(struct arena *, int tag, uint64_t);
int64_t der_read_number(struct str body);
/* From dotted numbers. Empty if they are no object identifier. */
struct str der_oid(struct arena *, const char *dotted);
const char *der_read_oid(struct arena *, struct str body);
struct str der_time(struct arena *, int64_t, bool generalized);
int64_t der_read_time(struct arena *, struct der);

/* Times as Salt writes them: 2030-12-31 23:59:59, in UTC. */
int time_parse(struct arena *, const struct value *, int64_t *, struct err *);
struct value *time_show(struct arena *, int64_t, const char *format);
#define TIME_FORMAT "%Y-%m-%d %H:%M:%S"

/* Bytes as AB:CD, and back. Colons may be left out. The result is empty if the text is invalid. */
const char *octets_show(struct arena *, struct str);
struct str octets_parse(struct arena *, struct str);

struct pem {
	const char *label;
	struct str headers; /* those of a key that is encrypted in the traditional way */
	struct str der;
};

/* Takes the next block off `*rest`. Its line ends may be missing, or written as \n. */
bool pem_next(struct arena *, struct str *rest, struct pem *);
struct str pem_text(struct arena *, struct pem);
/*
 * The blocks that share a file with keys and documents, such as DH parameters. Fails if there are
 * some, and the file is to get an encoding other than PEM.
 */
int pem_strangers(
    struct arena *, struct str contents, const char *encoding, struct str *kept, struct err *);
struct str pem_encode(struct arena *, const char *label, struct str der);

#endif
