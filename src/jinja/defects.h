/* Finds errors in a template and in the templates that it imports, without rendering them. */
#ifndef THINCTL_JINJA_DEFECTS_H
#define THINCTL_JINJA_DEFECTS_H

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"
#include "jinja/jinja.h"

/*
 * Finds unknown filters and tests, and imports by a literal name that are missing or have a syntax
 * error. Returns a dict: each key is the first line of an error, as a render would word it, and its
 * value says whether every render reaches that error. The arguments are those of jinja_render().
 */
struct value *jinja_defects(struct arena *, const struct jinja_env *, const struct jinja_template *,
    const struct value *variables, void *context) NONNULL_RESULT;

#endif
