/* ssh_pre_hook: a command on the master that prepares a login, as by signing a certificate. */
#ifndef THINCTL_FLEET_SSH_PRE_HOOK_H
#define THINCTL_FLEET_SSH_PRE_HOOK_H

#include "base/arena.h"
#include "base/err.h"
#include "fleet/roster/host_settings.h"

/* Does nothing for a host that has none. A status other than 0 is an error. */
int pre_hook_run(struct arena *, const struct roster_host *, struct err *);

#endif
