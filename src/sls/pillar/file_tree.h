/*
 * The external pillar file_tree: the files in hosts/ID and nodegroups/NAME below a directory, as
 * nested dicts of their contents. `settings` are those under "- file_tree:".
 */
#ifndef THINCTL_SLS_PILLAR_FILE_TREE_H
#define THINCTL_SLS_PILLAR_FILE_TREE_H

#include "base/err.h"
#include "data/value.h"
#include "sls/host/host.h"

struct value *file_tree_pillar(struct sls_host *, const struct value *settings, struct err *);

#endif
