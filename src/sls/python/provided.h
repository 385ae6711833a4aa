/* What thinctl's own small `salt` package has, as far as its text tells. */
#ifndef THINCTL_SLS_PYTHON_PROVIDED_H
#define THINCTL_SLS_PYTHON_PROVIDED_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/str.h"

/* `name` is one such as "salt.utils.path.which". */
bool python_is_provided(struct arena *, struct str name);

#endif
