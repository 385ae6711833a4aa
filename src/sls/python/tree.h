/* A tree's own Python, as the master finds it for one host. The master never runs it. */
#ifndef THINCTL_SLS_PYTHON_TREE_H
#define THINCTL_SLS_PYTHON_TREE_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"
#include "sls/files/grant.h"

/* The settings that name folders outside the file roots. */
#define PYTHON_FOLDER_SETTINGS \
	"extension_modules grains_dirs module_dirs pillar_dirs render_dirs states_dirs utils_dirs"

enum python_place {
	PYTHON_ON_HOST,
	PYTHON_ON_MASTER, /* in the agent that serves the pillar */
	PYTHON_PLACE_COUNT,
};

struct python_tree {
	struct arena *arena;
	const struct value *opts;
	struct grants *grants;
	struct value *environments; /* the set of those that have been searched */
	struct value *sources; /* by a path such as "_modules/x.py": the file's bytes */
	struct value *in_roots; /* by the same paths: where those of the file roots are */
	struct value *outside; /* by the same paths: where those outside the file roots are */
	struct value *names; /* by the same paths: a set of the modules that the file may be */
	struct value *summary; /* a description without the files, for python/claims.h */
	struct value *reached; /* see reach.h */
	struct salt_thin *salt; /* read it with sls_salt() */
	struct value *from_salt; /* by kind: the set of the names that are left to Salt */
	bool is_used; /* a state or function of it is going to be called */
	bool is_wanted[PYTHON_PLACE_COUNT]; /* that agent needs a description */
	bool is_told[PYTHON_PLACE_COUNT]; /* it has the current one */
};

struct python_tree *python_tree_new(
    struct arena *, const struct value *opts, struct grants *) NONNULL_RESULT;
/* Adds an environment's files, unless it has been added. They replace those of earlier ones. */
int python_tree_add(struct python_tree *, const char *env, struct err *);
/* Adds a function that no file of the tree has to the index. */
void python_tree_add_claim(struct python_tree *, const char *kind, const char *name);
/* The paths of the files of a kind such as "grains", from within their folder. */
struct value *python_tree_list(const struct python_tree *, const char *kind) NONNULL_RESULT;
/* What docs/protocol.md calls `python`. It makes the runtime and the files fetchable. */
struct value *python_tree_describe(struct python_tree *, enum python_place) NONNULL_RESULT;

#endif
