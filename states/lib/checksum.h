/* A hash that a file is expected to have, and the ways in which it can be written down. */
#ifndef THINCTL_STATES_LIB_CHECKSUM_H
#define THINCTL_STATES_LIB_CHECKSUM_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"

struct checksum {
	enum digest_kind kind;
	const char *hex; /* in lower case; NULL if there is none */
};

/* What a file may be called in a list of hashes, in the order of preference. Any may be NULL. */
struct checksum_names {
	const char *given; /* source_hash_name */
	const char *destination;
	const char *source;
};

/* Reads HEX, TYPE=HEX or TYPE:HEX. */
int checksum_parse(struct arena *, const char *text, struct checksum *, struct err *);
/* Finds a file's hash in a list such as sha256sum writes. If none is named, the first counts. */
int checksum_find(
    struct arena *, struct str list, struct checksum_names, struct checksum *, struct err *);
/* The digits of a file's hash of the kind that is called `type`. */
const char *checksum_of_file(struct arena *, const char *type, const char *path, struct err *);
/* {hash_type: ..., hsum: ...}. */
struct value *checksum_to_value(struct arena *, struct checksum) NONNULL_RESULT;
/* False also if the file cannot be read. */
bool checksum_matches(struct arena *, struct checksum, const char *path);

#endif
