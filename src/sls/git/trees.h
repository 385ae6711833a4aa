/* Turns gitfs_remotes and the external pillar git into local folders, before any login. */
#ifndef THINCTL_SLS_GIT_TREES_H
#define THINCTL_SLS_GIT_TREES_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"
#include "sls/git/cache.h"
#include "sls/git/checkout.h"
#include "sls/git/remote.h"
#include "sls/git/repository.h"
#include "sls/sdb/sdb.h"

struct git_trees {
	/* The caller fills these in. */
	struct arena *arena;
	const char *cache_dir;
	struct sdb sdb; /* with the master's settings and their defaults */
	struct value *file_remotes; /* gitfs_remotes, or NULL */
	bool before_roots; /* the remotes' files hide those of file_roots */
	struct git_limits limits;

	/* git_trees_add() fills these in. */
	struct git_cache cache;
	struct value *served; /* the set of the file roots that it has added */
	struct value *pillar_paths; /* a list of the places in those that hold a git pillar */
	struct value *all_pillar; /* the set of those that may be nothing else */
};

/*
 * Fetches and checks out the remotes. Their folders join file_roots in `opts`, and what stands
 * under `git` in its ext_pillar becomes what git_pillar_check_out() gives.
 */
int git_trees_add(struct git_trees *, struct value *opts, struct err *);
/* Takes the roots of `all_pillar` out of file_roots again, for a bundle. */
void git_trees_drop_pillars(const struct git_trees *, struct value *opts);

/* The two uses of a remote. Each first says what it needs, and after the fetch checks that out. */
void git_files_need(struct arena *, const struct git_remote *);
/* Returns the folder for each environment. `environments` is a set of those of all back ends. */
struct value *git_files_check_out(
    struct git_cache *, const struct git_remote *, const struct value *environments, struct err *);
/* Its root and mountpoint in one environment. */
struct git_view git_files_view(const struct git_remote *, const char *env);
/* Adds the environments that the remote has to a set. */
void git_files_list(struct arena *, const struct git_remote *, struct value *environments);

void git_pillar_need(struct arena *, const struct git_remote *);
/*
 * Returns a dict of `repository`, `root`, `mounted` and `folders`, which are by environment. If the
 * remote follows the host's environment, it has `follows`, and perhaps `env` to serve each folder
 * as. The folder for all other environments is that of ROOTS_ANY_ENV.
 */
struct value *git_pillar_check_out(struct git_cache *, const struct git_remote *, struct err *);

#endif
