/*
 * Which settings a host may read. One that refers to a secret is given only to a host whose roster
 * entry, states, templates or Python name it.
 */
#ifndef THINCTL_SLS_HOST_SETTINGS_H
#define THINCTL_SLS_HOST_SETTINGS_H

#include "base/arena.h"
#include "base/err.h"
#include "data/args.h"
#include "data/low.h"
#include "data/value.h"
#include "sls/host/host.h"

/* Grants those that a state or function declares. The signature may be NULL. */
void sls_settings_grant_declared(struct sls_host *, const struct signature *);
/* The same for a call that the tree makes on the host, which may be one of the module `config`. */
void sls_settings_grant_call(struct sls_host *, struct arena *, struct low_call);

/* Fails if the setting refers to a secret and has not been granted. */
int sls_settings_check_grant(
    const struct sls_host *, struct arena *, const char *name, struct err *);
/* All the settings that pass that check, resolved. */
struct value *sls_settings_granted(const struct sls_host *, struct arena *, struct err *);

#endif
