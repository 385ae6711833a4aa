/* Values as Python prints them. */
#ifndef THINCTL_DATA_SHOW_H
#define THINCTL_DATA_SHOW_H

#include "base/arena.h"
#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"

#define SHOW_SIZE_MAX (256 * MIB >> LIMIT_SHIFT)

/* str() and repr(). */
void value_add_str(struct buf *, const struct value *);
void value_add_repr(struct buf *, const struct value *);
/* These return NUL-terminated text. For a str, value_show() returns the str's own bytes. */
struct str value_show(struct arena *, const struct value *);
const char *value_show_text(struct arena *, const struct value *) NONNULL_RESULT;
const char *value_repr(struct arena *, const struct value *) NONNULL_RESULT;
/* str() of each item, with `separator` between them. */
struct str value_join(struct arena *, const struct value *items, const char *separator);

/* The shortest digits that read back as the same number. */
void show_float(struct buf *, double);

#endif
