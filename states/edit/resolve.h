/* Following symbolic links without being led astray by one that a user has planted. */
#ifndef THINCTL_STATES_EDIT_RESOLVE_H
#define THINCTL_STATES_EDIT_RESOLVE_H

#include "thin/agent.h"

/*
 * An absolute path without its symbolic links; what it names need not exist. A link that belongs to
 * neither root nor the agent's user is followed only to what its owner owns as well.
 */
const char *resolve_trusted(struct task *, const char *path);

#endif
