/*
 * Installing, removing and upgrading packages, with any manager. Every such change goes through
 * here, so that none can move a held package, not even as a dependency of another.
 */
#ifndef THINCTL_STATES_PKG_PACKAGES_TRANSACTION_H
#define THINCTL_STATES_PKG_PACKAGES_TRANSACTION_H

#include <stdbool.h>

#include "data/value.h"
#include "states/pkg/managers/manager.h"

enum pkg_action {
	PKG_INSTALL,
	PKG_REMOVE,
	PKG_PURGE,
	PKG_UPGRADE, /* the whole system */
	PKG_PATCH,
};

struct pkg_transaction {
	enum pkg_action action;
	struct pkg_request
	    request; /* for PKG_INSTALL, its versions may be conditions such as ">=2" */
	const struct value *advisories; /* for PKG_PATCH */
};

/* Carries it out. It adds what has changed to `changes`, also if it fails. */
int pkg_transact(struct pkg *, struct pkg_transaction, struct value *changes);
/*
 * A state calls this before its gate. In a dry run it fails if a hold is in the way, and plans the
 * removal of the packages that would go without being named. In a real run it does nothing.
 */
int pkg_foretell(struct pkg *, struct pkg_transaction);
/* What installing these would change, as `preview` has it. It disregards holds. */
struct value *pkg_simulate(struct pkg *, struct value *requested);

/*
 * Upgrades those keys of `names` that are installed or, if it is NULL, everything. In a dry run it
 * does what pkg_foretell() does.
 */
int pkg_upgrade(struct pkg *, const struct value *names, struct value *changes);

/* Those of the requested packages, or of the matches of a glob, that are there to be removed. */
struct value *pkg_removable(
    struct pkg *, const struct pkg_database *, const struct value *requested, bool purge);

#endif
