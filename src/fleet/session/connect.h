/* From the start of ssh to the moment at which the script on the host says that it is ready. */
#ifndef THINCTL_FLEET_SESSION_CONNECT_H
#define THINCTL_FLEET_SESSION_CONNECT_H

#include "base/arena.h"
#include "base/err.h"
#include "fleet/session/thin.h"
#include "fleet/session/worker.h"
#include "fleet/ssh/link.h"
#include "fleet/ssh/login.h"

/*
 * Answers ssh and sudo, and uploads a thin if it is asked for. It tries again as far as the host's
 * `retries` allow, but only after a failure that came before the login.
 */
struct link *connect_host(
    struct arena *, struct worker *, struct login, const struct thins *, struct err *);

#endif
