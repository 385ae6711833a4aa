/* The parts of the tree that come from git, by the settings. */
#ifndef THINCTL_CLI_CONFIG_TREES_H
#define THINCTL_CLI_CONFIG_TREES_H

#include <stdint.h>

#include "base/err.h"
#include "cli/config/config.h"
#include "data/value.h"
#include "sls/git/trees.h"

/* Applies --revision, fileserver_backend and the remotes to what derived_opts() gave. */
int trees_prepare(
    const struct config *, struct value *opts, int64_t deadline, struct git_trees *, struct err *);

#endif
