/* salt-ssh's own key pair, under pki_dir. */
#ifndef THINCTL_FLEET_SSH_SALT_KEY_H
#define THINCTL_FLEET_SSH_SALT_KEY_H

#include "base/arena.h"
#include "base/err.h"

/* The first two words of a key's public half. With `make`, a key that is missing is made. */
const char *salt_key_public(struct arena *, const char *private_key, bool make, struct err *);

#endif
