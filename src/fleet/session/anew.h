/*
 * Logging in anew: as the roster says, with sudo, but past any ControlMaster. The login needs no
 * thin and leaves nothing. It reads one file, which shows where it has led.
 */
#ifndef THINCTL_FLEET_SESSION_ANEW_H
#define THINCTL_FLEET_SESSION_ANEW_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "fleet/roster/host_settings.h"
#include "fleet/session/worker.h"

struct anew {
	const struct roster_host *host;
	const char *file;
	/* Fails if the file, which is empty if it is missing, is not what the caller waits for. */
	int (*check)(const void *context, struct str contents, struct err *);
	const void *context;
	double seconds;
	/* How often the host may answer and refuse. Many refusals would get the master banned. */
	int refusals_max;
};

/* Tries until a login passes the check, or the time is up. The error is the last attempt's. */
int anew_log_in(struct arena *, struct worker *, const struct anew *, struct err *);

#endif
