/*
 * Logging in anew: as the roster says, with sudo, but past any ControlMaster. The login needs no
 * thin and leaves nothing. It runs a script, which shows where it has led.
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
	const char *script; /* look_line or boot_line */
	const char *argument; /* may be NULL */
	/* Fails if what the script has printed is not what the caller waits for. */
	int (*check)(void *context, struct str said, struct err *);
	void *context;
	double seconds;
	double attempt_seconds_min; /* an attempt may take this long, even if the time is up */
	bool is_first; /* the worker has not logged in yet, so it may ask the operator anything */
	/* How often the host may answer and refuse. Many refusals would get the master banned. */
	int refusals_max;
};

/* Tries until a login passes the check, or the time is up. The error is the last attempt's. */
int anew_log_in(struct arena *, struct worker *, const struct anew *, struct err *);

#endif
