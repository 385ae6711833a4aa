/* A parsed template as plain bytes, so that one process can parse it for those forked beside it. */
#ifndef THINCTL_JINJA_PACKED_H
#define THINCTL_JINJA_PACKED_H

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"
#include "jinja/jinja.h"

/* The bytes hold addresses of the program's tables, so they must not be stored or sent. */
struct str jinja_pack(struct arena *, const struct jinja_template *);
/* The same as jinja_parse() would give for the packed template's source. */
struct jinja_template *jinja_unpack(
    struct arena *, const char *name, const char *file, struct str packed) NONNULL_RESULT;

#endif
