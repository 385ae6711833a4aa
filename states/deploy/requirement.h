/* Python's requirements, such as "name[extra]>=1.2,<2", and its order of versions (PEP 440). */
#ifndef THINCTL_STATES_DEPLOY_REQUIREMENT_H
#define THINCTL_STATES_DEPLOY_REQUIREMENT_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"

struct requirement {
	const char *name; /* NULL for a URL or path that does not say what it holds */
	const char *specifier; /* its clauses, with commas between them; may be empty */
	bool has_extras; /* as in "celery[redis]", which needs further packages */
	bool has_marker; /* it applies only on some systems, which pip alone can tell */
};

int requirement_parse(struct arena *, const char *text, struct requirement *, struct err *);
bool requirement_allows(struct arena *, const struct requirement *, const char *version);
/* The spelling in which two names of one project are equal. */
const char *requirement_key(struct arena *, const char *name) NONNULL_RESULT;
/* Negative, 0 or positive. What is no version comes before every version. */
int requirement_compare_versions(struct arena *, const char *, const char *);

#endif
