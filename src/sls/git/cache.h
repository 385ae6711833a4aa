/*
 * The cache of repositories and checkouts, which runs share. docs/git.md describes its layout.
 *
 * An entry is made as a draft and gets its name by a rename, so one that exists is whole. A run
 * holds the entries that it uses until it ends, and an entry that is held is never removed.
 */
#ifndef THINCTL_SLS_GIT_CACHE_H
#define THINCTL_SLS_GIT_CACHE_H

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"

enum git_shelf {
	GIT_REPOSITORIES,
	GIT_CHECKOUTS,
	GIT_DRAFTS,
};

struct git_cache {
	struct arena *arena;
	const char *dir;
	int locks; /* stays open for as long as the process and its forks live */
	struct value *drafts; /* by the path of an entry that is being made */
};

/* `cache_dir` is thinctl's own. */
const char *git_cache_shelf(struct arena *, const char *cache_dir, enum git_shelf) NONNULL_RESULT;
int git_cache_open(struct arena *, const char *cache_dir, struct git_cache *, struct err *);
/*
 * Holds an entry, and returns its path. If the entry has to be made, `*draft` is an empty folder to
 * make it in, and otherwise NULL.
 */
const char *git_cache_hold(
    struct git_cache *, enum git_shelf, const char *name, const char **draft, struct err *);
/* Turns the drafts into entries. */
int git_cache_publish(struct git_cache *, struct err *);
/* Waits until no other process changes the entry. Closing the result lets the next one in. */
int git_cache_take_turn(const struct git_cache *, const char *entry, struct err *);
/* Removes what has not been used for long, and the drafts of runs that died. */
void git_cache_sweep(const struct git_cache *);

#endif
