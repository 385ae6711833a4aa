/* What the functions that only look at packages share. */
#ifndef THINCTL_STATES_PKG_PACKAGES_QUERY_H
#define THINCTL_STATES_PKG_PACKAGES_QUERY_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/managers/options.h"
#include "thin/agent.h"
#include "thin/function.h"

/* Each function's table picks the members that it needs. */

struct query_args {
	struct value *names;
	struct pkg_options options;
	const char *first;
	const char *second;
	bool versions_as_list;
	bool removed;
	bool purge_desired;
	bool show_installed;
	bool failhard;
	bool all_versions;
	struct value *attr;
	struct value *ignore_types;
	struct value *verify_options;
};

#define QUERY_NAMES_ROW ARG(struct query_args, names, ARG_REST, "packages")
#define QUERY_OPTION_ROWS ARGS_FROM(struct query_args, options, pkg_options_spec)

const struct pkg_database *query_begin(struct task *, const struct query_args *, struct pkg *);
/* The names that were given, or else "*". */
struct value *query_patterns(struct arena *, const struct query_args *);
/* The names as keys, with each glob replaced by the keys of `packages` that it matches. */
struct value *query_expand(struct arena *, const struct value *names, const struct value *packages);
/* As Salt returns a dict of answers: the only value if there is one, and "" if there is none. */
struct value *query_unwrapped(struct arena *, struct value *answers);

#endif
