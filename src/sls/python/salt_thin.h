/*
 * The thin of Salt's own Python: a line of JSON with its index, and then a zip archive of its
 * files. The same files always give the same bytes. src/python/runtime/thinctl/installed.py reads
 * it.
 */
#ifndef THINCTL_SLS_PYTHON_SALT_THIN_H
#define THINCTL_SLS_PYTHON_SALT_THIN_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"

struct salt_thin {
	const char *path; /* NULL if the master has no Salt */
	/* By kind and module: the `files` that may be that module, and their `functions`. */
	const struct value *index;
};

/* Takes it from the cache, or builds it. salt_path may also name a thin, as it does in a bundle. */
int salt_thin_open(struct arena *, const struct value *opts, struct salt_thin *, struct err *);
/*
 * Whether a file may define the function, if `kind` is "modules", "states" or "utils". With
 * "libraries", whether the thin has the package.
 */
bool salt_thin_has(const struct salt_thin *, const char *kind, const char *name);
/* Whether the function's module works only in a minion, and so is in no index. */
bool salt_thin_needs_minion(const char *name);

#endif
