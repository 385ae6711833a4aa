/*
 * A target expression, read into a tree. The IDs that it names, in lists, in nodegroups or one by
 * one, are gathered in sets, so their number does not add to the time that each host takes.
 */
#ifndef THINCTL_SLS_HOST_MATCH_CLAUSE_H
#define THINCTL_SLS_HOST_MATCH_CLAUSE_H

#include <stdbool.h>

#include "base/regex.h"
#include "base/str.h"
#include "data/value.h"
#include "sls/host/match.h"

/*
 * Either a term, which has a `matcher`; or a choice, which holds for its `ids` and wherever one of
 * its alternatives does. "a and b" is kept as "not (not a or not b)".
 */
struct match_clause {
	bool is_negated;
	bool needs_host; /* the ID alone does not decide */

	const char *matcher;
	struct str pattern;
	const char *delimiter;
	struct regex *regex; /* of the matcher pcre */

	struct value *ids; /* a set, or NULL */
	struct match_clause *first;
	struct match_clause *last;

	struct match_clause *next; /* among the alternatives of the clause above */
	const struct value *words; /* only at the top of a compound expression */
};

/* Takes the arguments of match_run(). Of the subject's host, it uses only the nodegroups. */
struct match_clause *match_clause_read(
    const struct match_subject *, const char *matcher, struct value *expression);
/* Names the compound expression in the subject's error, unless `words` is NULL. Returns -1. */
int match_clause_blame(const struct match_subject *, const struct value *words);

#endif
