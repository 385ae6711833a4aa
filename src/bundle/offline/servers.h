/* Finds the states that contact a server themselves. A bundle stands in only for git. */
#ifndef THINCTL_BUNDLE_OFFLINE_SERVERS_H
#define THINCTL_BUNDLE_OFFLINE_SERVERS_H

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"
#include "sls/compile/high.h"

/*
 * A list with a dict for each need. Its `line` is such as "FILE:LINE: ID 'code': git.latest needs
 * the network for URL", and `git` is that URL if the repository can be packed. With `rev`, the
 * submodules of that revision are needed too.
 */
struct value *servers_needed(struct arena *, const struct lows *) NONNULL_RESULT;
/*
 * Where a folder of downloads has a repository; or with `rev`, the list of the URLs of that
 * revision's submodules, which are packed too.
 */
const char *servers_file(
    struct arena *, const char *dir, const char *url, const char *rev) NONNULL_RESULT;
/* The lines of the needs whose file the folder lacks. `dir` may be NULL. */
struct value *servers_unmet(
    struct arena *, const char *dir, const struct value *needs) NONNULL_RESULT;
/* A list with a line for each state that installs from the host's package repositories. */
struct value *repositories_needed(struct arena *, const struct lows *) NONNULL_RESULT;

#endif
