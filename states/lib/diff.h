/* Which differences between a file's old and new text matter. */
#ifndef THINCTL_STATES_LIB_DIFF_H
#define THINCTL_STATES_LIB_DIFF_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/str.h"
#include "data/args.h"
#include "data/diff.h"
#include "data/value.h"

/* Kinds of difference that do not matter. Each of them implies that the order of lines does not. */
struct diff_filter {
	bool ignore_ordering;
	bool ignore_whitespace;
	struct value *ignore_comment_characters;
};

extern const struct arg_spec diff_filter_spec[];

bool diff_filter_is_set(const struct diff_filter *);
/* Whether the texts differ in more than what a filter that is set ignores. */
bool diff_matters(struct arena *, const struct diff_filter *, struct str old, struct str new);

#endif
