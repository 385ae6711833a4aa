/*
 * Installs the packages of several pkg.installed or pkg.latest states in one transaction. The first
 * state runs it, and each reports at its own turn what it would have installed by itself.
 */
#ifndef THINCTL_STATES_PKG_PACKAGES_BATCH_H
#define THINCTL_STATES_PKG_PACKAGES_BATCH_H

#include "data/value.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/managers/version.h"
#include "states/pkg/packages/transaction.h"

/* What would be missing at this turn, had no earlier state installed it; `note` may be NULL. */
struct value *batch_missing(struct pkg *, const struct value *note, struct value *missing);
/*
 * pkg_transact() for a state whose arguments start with a struct pkg_args. `note` is what
 * neighbours_take_note() has given.
 */
int batch_install(
    struct pkg *, struct version_rules, const struct value *note, struct pkg_transaction);

#endif
