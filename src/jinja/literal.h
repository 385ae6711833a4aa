/* String and number literals. Each takes one off the start of `*rest`. */
#ifndef THINCTL_JINJA_LITERAL_H
#define THINCTL_JINJA_LITERAL_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/value.h"

struct value *literal_string(struct arena *, struct str *rest, struct err *);
/* After a dot, as in "list.0.1", only an integer is read. */
struct value *literal_number(struct arena *, struct str *rest, bool after_dot, struct err *);

#endif
