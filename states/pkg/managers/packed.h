/* Makes the packages that a bundle has brought along the manager's only repository. */
#ifndef THINCTL_STATES_PKG_MANAGERS_PACKED_H
#define THINCTL_STATES_PKG_MANAGERS_PACKED_H

#include "base/words.h"
#include "states/pkg/managers/manager.h"

/* Sets the repository up, once a run. Without any packages it does nothing. */
int packed_offer(struct pkg *);
/* Adds the options that make the manager's programs use it, if there is one. */
void packed_add_options(const struct pkg *, struct words *argv);

#endif
