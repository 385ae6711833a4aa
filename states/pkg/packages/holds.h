/*
 * Held packages. Only `update_holds` lets a transaction move or remove one, or else a state that
 * names the package and itself sets `hold`.
 */
#ifndef THINCTL_STATES_PKG_PACKAGES_HOLDS_H
#define THINCTL_STATES_PKG_PACKAGES_HOLDS_H

#include <stdbool.h>

#include "data/value.h"
#include "states/pkg/managers/manager.h"

/* The holds as they are or, in a dry run, as the states so far would have left them. */
struct value *holds_current(struct pkg *);
/* The name or glob among `holds` that keeps a package where it is, or NULL. */
struct value *holds_find(
    struct pkg *, const struct pkg_database *, const struct value *holds, const char *name);
/* The held packages for which the repositories have a later version, each with that version. */
struct value *holds_behind(struct pkg *, const struct pkg_database *);

/* Holds or releases a package unless that is done, and reports as pkg.hold does. */
struct value *holds_set(struct pkg *, const char *name, const struct value *version, bool hold);
/* The same as a step of a state, through the gate. In a dry run the report is None. */
struct value *holds_change(struct pkg *, const char *name, const struct value *version, bool hold);
/* Carries out a state's `hold` argument, which may be NULL, for the keys of `names`. */
int holds_settle(struct pkg *, const struct value *names, const struct value *hold);

/*
 * Holds again what a transaction released: a part of the manager's holds. A package that the
 * transaction removed stays released. Returns `rc`, the transaction's own result, or -1.
 */
int holds_restore(
    struct pkg *, int rc, const struct pkg_database *before, const struct value *released);

#endif
