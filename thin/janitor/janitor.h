/*
 * The janitor cleans up on the host without being told to. It is the agent's parent, so ssh ends
 * only after it has. When the agent ends in any way, or the master goes or falls silent, it ends
 * and removes what the agent has registered, and wipes.
 */
#ifndef THINCTL_THIN_JANITOR_JANITOR_H
#define THINCTL_THIN_JANITOR_JANITOR_H

#include <stdbool.h>

#include "thin/agent.h"

/* Exit status: it has cleaned up, but the session was cut short, so input may still arrive. */
#define JANITOR_CUT_SHORT 3
/* Exit status: it has no run directory. The shim then tries elsewhere, or asks for the thin. */
#define JANITOR_NO_DIRECTORY 127

struct janitor_orders {
	const char *marker; /* NULL for a detached job */
	const char *digest; /* of a thin that was unpacked for this session; else NULL */
	const char *temp_dirs; /* where thin directories may be, separated by colons */
	const char *origin; /* the login's working directory */
};

/* Forks. Returns true in the agent, and false in the janitor once that is done. */
bool janitor_start(struct agent *, const struct janitor_orders *, int *status);

#endif
