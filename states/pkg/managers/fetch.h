/* Package files, keys and answers from any source, in the environment that the options name. */
#ifndef THINCTL_STATES_PKG_MANAGERS_FETCH_H
#define THINCTL_STATES_PKG_MANAGERS_FETCH_H

#include <stdbool.h>

#include "base/str.h"
#include "states/pkg/managers/manager.h"

/* A path on the host with `suffix` in its name, by which managers tell a file from a package. */
const char *pkg_fetch_file(struct pkg *, const char *url, const char *suffix);
int pkg_fetch(struct pkg *, const char *url, struct str *contents);
/* Whether a source is on the master, so that no earlier state can make it and a dry run reads it.
 */
bool pkg_source_is_fixed(const char *url);

#endif
