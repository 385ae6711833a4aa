/* The submodules that a commit names. */
#ifndef THINCTL_SLS_GIT_SUBMODULES_H
#define THINCTL_SLS_GIT_SUBMODULES_H

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"

/*
 * Returns a list of {url, commit}, for those that `git submodule update` would check out. `git_dir`
 * is a bare clone of `url`, from which relative URLs count.
 */
struct value *git_submodules(
    struct arena *, const char *git_dir, const char *url, const char *revision, struct err *);

#endif
