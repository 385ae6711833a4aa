/* Finds the states that contact a server themselves. A bundle stands in only for git. */
#ifndef THINCTL_BUNDLE_OFFLINE_SERVERS_H
#define THINCTL_BUNDLE_OFFLINE_SERVERS_H

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"
#include "sls/compile/high.h"

/*
 * A list with a dict for each need. Its `line` is such as "FILE:LINE: ID 'code': git.latest needs
 * the network for URL", and `git` is that URL if the repository can be packed.
 */
struct value *servers_needed(struct arena *, const struct lows *) NONNULL_RESULT;
/* The file in a folder of downloads that meets a need, or NULL. `dir` may be NULL. */
const char *servers_packed(struct arena *, const char *dir, const struct value *need);
/* The lines of the needs that have no such file. */
struct value *servers_unmet(
    struct arena *, const char *dir, const struct value *needs) NONNULL_RESULT;
/* A list with a line for each state that installs from the host's package repositories. */
struct value *repositories_needed(struct arena *, const struct lows *) NONNULL_RESULT;

#endif
