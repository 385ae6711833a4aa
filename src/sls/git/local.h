/* File roots and pillar roots that are in the user's own repositories. */
#ifndef THINCTL_SLS_GIT_LOCAL_H
#define THINCTL_SLS_GIT_LOCAL_H

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"

/*
 * What the roots of `opts` come from: a list of {repository, commit, dirty}, where `repository` is
 * a work tree or a URL without its password, and `dirty` says that the roots differ from the
 * commit. Of a remote's many environments, only `env` counts. What git cannot tell is left out.
 * It starts one process for each work tree.
 */
struct value *git_versions(struct arena *, const char *cache_dir, const struct value *opts,
    const char *env) NONNULL_RESULT;
/* A copy of `opts` with the local roots as they were at `revision`. Those of remotes stay. */
struct value *git_opts_at_revision(struct arena *, const char *cache_dir, const struct value *opts,
    const char *revision, struct err *);

#endif
