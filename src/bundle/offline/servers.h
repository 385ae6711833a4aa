/* Finds the states that contact a server themselves, which a bundle cannot stand in for. */
#ifndef THINCTL_BUNDLE_OFFLINE_SERVERS_H
#define THINCTL_BUNDLE_OFFLINE_SERVERS_H

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"
#include "sls/compile/high.h"

/* A list with a line such as "FILE:LINE: ID 'code': git.latest needs the network for URL". */
struct value *servers_needed(struct arena *, const struct lows *) NONNULL_RESULT;
/* A list with a line for each state that installs from the host's package repositories. */
struct value *repositories_needed(struct arena *, const struct lows *) NONNULL_RESULT;

#endif
