/* The extensions of certificates and revocation lists, from Salt's forms to DER and back. */
#ifndef THINCTL_STATES_X509_EXTENSIONS_H
#define THINCTL_STATES_X509_EXTENSIONS_H

#include "base/str.h"
#include "data/value.h"
#include "states/x509/names.h"

/* The extensions and the attributes of a subject go by several names. NULL if it is neither. */
const char *field_name(struct arena *, const struct value *name);
/* A copy of a dict, or of a list of dicts, in which such fields have their usual names. */
struct value *fields_normalize(struct arena *, struct value *);

/* Those members of a normalized dict that are extensions, one after the other. */
struct str extensions_encode(struct encoder *, const struct value *fields);
/* Those of a request that a certificate takes over, unless `fields` has them. */
struct str extensions_requested(struct arena *, struct str extensions, const struct value *fields);
/* The encoded value of one, or an empty slice. */
struct str extensions_find(struct arena *, struct str extensions, const char *name);
struct value *extensions_show(struct arena *, struct str extensions);

#endif
