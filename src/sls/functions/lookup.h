/* Look-ups that work alike on grains and on pillar. */
#ifndef THINCTL_SLS_FUNCTIONS_LOOKUP_H
#define THINCTL_SLS_FUNCTIONS_LOOKUP_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "data/args.h"
#include "data/value.h"

/* A dict of what each of `paths` leads to in `data`, with `fallback` where that is nowhere. */
struct value *lookup_each(struct arena *, struct value *data, const struct value *paths,
    struct value *fallback, const char *delimiter, struct err *);

/* The last three arguments of filter_by. */
struct choice {
	struct value *merge;
	struct value *fallback;
	struct value *base;
};

extern const struct arg_spec choice_spec[];

/* The entry of `table` whose key, a glob, matches `subject` or a member of it. */
struct value *lookup_choose(struct arena *, const struct value *table, struct value *subject,
    const struct choice *, struct err *);
/* Merges `more`, if it is anything, over `chosen` in place. NULL stands for None in `chosen`. */
struct value *lookup_merge_over(
    struct arena *, struct value *chosen, struct value *more, bool merge_lists, struct err *);

#endif
