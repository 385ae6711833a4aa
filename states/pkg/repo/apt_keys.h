/* The keys that apt trusts. Neither apt-key, which Debian has dropped, nor gpg is needed. */
#ifndef THINCTL_STATES_PKG_REPO_APT_KEYS_H
#define THINCTL_STATES_PKG_REPO_APT_KEYS_H

#include "data/value.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/repo/repo.h"
#include "thin/function.h"

extern const struct function_def pkg_key_functions[];

/* Installs the key that the arguments give or name, into `keyring` or, if NULL, for all sources. */
int apt_keys_provide(struct pkg *, const struct repo_args *, const char *keyring);
/*
 * Whether apt_keys_provide() has work to do: 1, 0 or -1. It asks no server, so a key that one would
 * have to supply counts as missing only if `keyring` is missing or empty.
 */
int apt_keys_missing(struct pkg *, const struct repo_args *, const char *keyring);
/* Whether any of apt's keyrings has a key with one of these IDs: 1, 0 or -1. */
int apt_keys_any_trusted(struct pkg *, const struct value *ids);
/* Removes a key from the keyrings in `dir` or, if that is NULL, from all of apt's. */
int apt_keys_remove(struct pkg *, const struct value *id, const char *dir);

#endif
