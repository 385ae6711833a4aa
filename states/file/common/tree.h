/* The part of salt:// directories that a state or function has chosen. */
#ifndef THINCTL_STATES_FILE_COMMON_TREE_H
#define THINCTL_STATES_FILE_COMMON_TREE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/macros.h"
#include "data/args.h"
#include "data/value.h"
#include "thin/agent.h"

struct tree_args {
	struct value *source;
	struct value *include_pat;
	struct value *exclude_pat;
	int64_t maxdepth; /* negative for any */
	bool include_empty;
	bool keep_symlinks;
	bool merge;
};

extern const struct arg_spec tree_spec[];

/* The paths in it are relative to the directory. */
struct tree {
	struct value *origins; /* for each file, the URL of its source directory */
	struct value *files; /* descriptions, for master_file_of() */
	struct value *versions; /* a set: the file_version() of all in the sources, chosen or not */
	struct value *links; /* their targets */
	/* A sorted list of those that hold a chosen file, or were chosen themselves. */
	struct value *dirs;
};

int tree_list(struct task *, const struct tree_args *, struct tree *);
const char *tree_url(struct arena *, const struct tree *, const char *path) NONNULL_RESULT;

/*
 * Fails if something of the sources themselves is at or below one of the `paths` on the host. That
 * can be if the host sees the file roots, as with --local.
 */
int tree_check_removal(struct task *, const struct tree *, const struct value *paths);

#endif
