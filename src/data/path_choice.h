/* Which paths of a source directory a state takes. Master and agent must agree on it. */
#ifndef THINCTL_DATA_PATH_CHOICE_H
#define THINCTL_DATA_PATH_CHOICE_H

#include <stdint.h>

#include "base/err.h"
#include "data/value.h"

struct path_choice {
	const struct value *include_pat; /* lists of patterns */
	const struct value *exclude_pat;
	int64_t maxdepth; /* negative for any */
};

/* Whether any of the shell patterns, or regular expressions after "E@", matches: 1, 0 or -1. */
int path_choice_matches(const struct value *patterns, const char *path, struct err *);
/* `path` is relative to the directory. Returns 1, 0 or -1. */
int path_choice_takes(struct path_choice, const char *path, struct err *);

#endif
