/* The first field of a line in known_hosts: a hashed name, or a list of names and patterns. */
#ifndef THINCTL_STATES_ACCOUNT_HOST_NAME_H
#define THINCTL_STATES_ACCOUNT_HOST_NAME_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/macros.h"

/* Wildcards match only with `patterns`. */
bool host_name_matches(struct arena *, const char *field, const char *name, bool patterns);
/* With a new salt each time. */
const char *host_name_hash(struct arena *, const char *name) NONNULL_RESULT;

#endif
