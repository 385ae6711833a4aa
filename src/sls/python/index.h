/* Makes the index of python/claims.h from the text of a tree's files. */
#ifndef THINCTL_SLS_PYTHON_INDEX_H
#define THINCTL_SLS_PYTHON_INDEX_H

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"
#include "sls/python/tree.h"

/* Adds a file to the tree's `names` and `summary`. */
void python_index_add(struct python_tree *, const char *kind, const char *path, struct str source);
/* The sets of the modules that a file may be, its `stem` first, and of the functions that it has.
 */
struct value *python_index_modules(
    struct arena *, struct str stem, struct str source) NONNULL_RESULT;
struct value *python_index_functions(struct arena *, struct str source) NONNULL_RESULT;
/* The set of what the pattern's one group matches. `^` and `$` go by lines. */
struct value *python_index_search(
    struct arena *, struct str source, const char *pattern) NONNULL_RESULT;

#endif
