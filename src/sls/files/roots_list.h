/* Matching many globs against the roots, as the includes of a whole tree do. */
#ifndef THINCTL_SLS_FILES_ROOTS_LIST_H
#define THINCTL_SLS_FILES_ROOTS_LIST_H

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"
#include "sls/files/roots.h"

/* As roots_match_sls(). Unless it is NULL, the dict `listings` keeps the folders that were read. */
struct value *roots_match_sls_again(struct arena *, const struct roots *, const char *env,
    const char *pattern, struct value *listings, struct err *);

#endif
