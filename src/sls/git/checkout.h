/* The files of a commit, as entries of the cache. They are there after git_cache_publish(). */
#ifndef THINCTL_SLS_GIT_CHECKOUT_H
#define THINCTL_SLS_GIT_CHECKOUT_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "sls/git/cache.h"

/* Which part of a remote's commit is served, and where. Both paths are normalized. */
struct git_view {
	const char *commit;
	const char *root;
	const char *mountpoint;
};

struct git_origin {
	const char *repository; /* a URL without its password, or a work tree */
	const char *commit;
	const char *below; /* the rest of the path; NULL if the repository is a remote */
};

/*
 * Returns the folder to serve, which does not exist if the commit lacks the root. The commit is not
 * trusted: no link leads out of the checkout, and submodules stay empty.
 */
const char *git_checkout_remote(
    struct git_cache *, const char *git_dir, const char *url, struct git_view, struct err *);
/* Where a path of the commit is, in the checkout that serves `folder`. */
const char *git_checkout_place(
    struct arena *, const char *folder, struct git_view, const char *path) NONNULL_RESULT;
/* Returns a copy of the user's own work tree at a commit, with its filters and its submodules. */
const char *git_checkout_local(
    struct git_cache *, const char *work_tree, const char *commit, struct err *);
/* Tells where a path in a checkout comes from. False for any other path. */
bool git_checkout_origin(
    struct arena *, const char *cache_dir, const char *path, struct git_origin *);

#endif
