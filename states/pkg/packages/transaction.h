/* Installing, removing and upgrading packages, with any manager. */
#ifndef THINCTL_STATES_PKG_PACKAGES_TRANSACTION_H
#define THINCTL_STATES_PKG_PACKAGES_TRANSACTION_H

#include <stdbool.h>

#include "data/value.h"
#include "states/pkg/managers/manager.h"

/*
 * Each of these adds what has changed to `changes`, also if it fails. The versions of a request may
 * be conditions here.
 */
int pkg_install(struct pkg *, const struct pkg_request *, struct value *changes);
int pkg_remove(struct pkg *, const struct value *targets, bool purge, struct value *changes);
/* Upgrades those of a dict's keys that are installed, or everything if it is NULL. */
int pkg_upgrade(struct pkg *, const struct value *names, struct value *changes);
int pkg_install_patches(struct pkg *, const struct value *advisories, struct value *changes);

/* Those of the targets that pkg_remove() has work to do for. */
struct value *pkg_removable(
    struct pkg *, const struct pkg_database *, const struct value *targets, bool purge);
/* The manager's holds, or an error if it has none. */
struct value *pkg_holds(struct pkg *);
/* Holds or releases a package unless that is done, and reports as pkg.hold does. */
struct value *pkg_set_hold(struct pkg *, const char *name, const struct value *version, bool hold);

#endif
