/* What a forced reset or checkout would throw away. git itself does not stop at a mount. */
#ifndef THINCTL_STATES_DEPLOY_DISCARD_H
#define THINCTL_STATES_DEPLOY_DISCARD_H

#include "states/deploy/checkout.h"

/*
 * Fails if a file in a mount below the target would be lost: an edited one, or one that is in the
 * way of the commit `wanted`. It changes nothing.
 */
int discard_check_mounts(const struct checkout *, const char *wanted);

#endif
