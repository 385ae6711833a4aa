/* The command that reaches a host and starts the shim there. */
#ifndef THINCTL_FLEET_LOGIN_H
#define THINCTL_FLEET_LOGIN_H

#include "base/arena.h"
#include "base/macros.h"
#include "bundle/thin.h"
#include "fleet/roster.h"
#include "wire/options.h"

const char *const *login_command(struct arena *, const struct roster_host *, const struct options *,
    const struct thin *, const char *marker) NONNULL_RESULT;

#endif
