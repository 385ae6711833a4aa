/* Expands a shell pattern on the master. Unlike glob(3), it does not skip what it cannot read. */
#ifndef THINCTL_BASE_GLOB_H
#define THINCTL_BASE_GLOB_H

#include "base/err.h"
#include "base/words.h"

/*
 * Adds the paths that match, sorted. A relative pattern starts at `dir`, which is taken literally.
 * An unreadable directory or a dangling link on the way is an error.
 */
int glob_expand(const char *dir, const char *pattern, struct words *found, struct err *);

#endif
