/* The one interface to package managers. */
#ifndef THINCTL_STATES_PKG_MANAGER_H
#define THINCTL_STATES_PKG_MANAGER_H

#include "data/value.h"
#include "thin/agent.h"

struct pkg_manager {
	const char *program; /* whose presence selects this manager */
	const char *database; /* a path that changes whenever the installed packages do */
	/* A dict from the names of the installed packages to their versions. */
	struct value *(*list)(struct task *);
	int (*refresh)(struct task *);
	/* `wanted` maps names to versions, or to None for any. */
	int (*install)(struct task *, const struct value *wanted);
};

extern const struct pkg_manager pkg_apt;

const struct pkg_manager *pkg_manager(struct task *);
/* The manager's list, which is read again only if the database has changed. */
const struct value *pkg_installed(struct task *, const struct pkg_manager *);
/* Refreshes the list of available packages, unless this run has done so. */
int pkg_refresh_once(struct task *, const struct pkg_manager *);

#endif
