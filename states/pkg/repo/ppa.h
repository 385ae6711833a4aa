/* Personal package archives on Launchpad. Each is named "ppa:OWNER/NAME". */
#ifndef THINCTL_STATES_PKG_REPO_PPA_H
#define THINCTL_STATES_PKG_REPO_PPA_H

#include <stdbool.h>

#include "data/value.h"
#include "states/pkg/managers/manager.h"

#define PPA_KEYSERVER "hkps://keyserver.ubuntu.com"

/* Whether this system is one that they are built for. */
bool ppa_available(struct pkg *);
/* Its line for sources.list. `auth` is USER:PASSWORD, or NULL for a public archive. */
const char *ppa_line(struct pkg *, const char *ppa, const char *auth);
/* The file for that line. Call it only once ppa_line() has succeeded. */
const char *ppa_file(struct pkg *, const char *ppa);
/* Asks Launchpad for the fingerprint of its key, and returns a list of that. */
struct value *ppa_key_ids(struct pkg *, const char *ppa);

#endif
