/* An entry of gitfs_remotes or of the external pillar git: a repository, and what to take from it.
 */
#ifndef THINCTL_SLS_GIT_REMOTE_H
#define THINCTL_SLS_GIT_REMOTE_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"
#include "sls/git/repository.h"
#include "sls/sdb/sdb.h"

#define GIT_REF_TYPES "branch tag sha"

enum git_use {
	GIT_FOR_FILES = 1 << 0,
	GIT_FOR_PILLAR = 1 << 1,
};

struct git_remote {
	struct git_remote *next;
	const char *label; /* for messages: the setting and the URL */
	struct git_repository *repository;
	/* Its own settings, and those together with the global ones. Both lack the prefix. */
	const struct value *own;
	struct value *settings;
	/* For files, by environment: its `ref`, `root` and `mountpoint`. The remote's own win. */
	struct value *environments;
};

struct git_remotes {
	struct arena *arena;
	struct sdb *sdb; /* with the master's settings */
	struct git_repository *repositories; /* each once, however many remotes name it */
};

/* Reads a list of remotes. `*first` is NULL if it is empty. */
int git_remotes_read(struct git_remotes *, enum git_use, struct value *entries,
    struct git_remote **first, struct err *);
/* Says before the fetch that `ref` will be looked for. NULL stands for every branch and tag. */
void git_remote_need(struct arena *, const struct git_remote *, const char *ref);
/* The commit of a branch, a tag or a commit's name, as far as ref_types allows; or NULL. */
const char *git_remote_find(struct arena *, const struct git_remote *, const char *ref);
/* A set of the names of its branches and tags, as far as ref_types allows. */
struct value *git_remote_names(struct arena *, const struct git_remote *) NONNULL_RESULT;

#endif
