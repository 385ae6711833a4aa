/*
 * Works out what each of a series of states would install if they ran one by one, and how many of
 * them one transaction can serve with the very same outcome.
 */
#ifndef THINCTL_STATES_PKG_PACKAGES_SHARES_H
#define THINCTL_STATES_PKG_PACKAGES_SHARES_H

#include <stddef.h>

#include "data/value.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/managers/version.h"

struct share {
	struct value *wanted; /* the packages that the state names, with their conditions */
	struct value *requested; /* those of them that would be missing at its turn */
	struct value *brings; /* the names and versions of all that it would install or upgrade */
};

/*
 * Fills in the shares from their `wanted`, and lowers `*count` to those that go together. Returns
 * what the transaction must request, or NULL if it would not be the sum of those shares. The
 * keys of `behind` count as missing, even if they are installed.
 */
struct value *shares_divide(
    struct pkg *, struct version_rules, const struct value *behind, struct share *, size_t *count);

#endif
