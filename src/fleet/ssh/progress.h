/*
 * How far a login came. ssh words its failures differently from one release to the next, and not at
 * all with LogLevel QUIET. So it is asked to trace the two steps that matter.
 */
#ifndef THINCTL_FLEET_SSH_PROGRESS_H
#define THINCTL_FLEET_SSH_PROGRESS_H

#include "base/arena.h"
#include "base/buf.h"
#include "base/words.h"

/* The names are those of functions in ssh. Both have ended before a session starts. */
#define PROGRESS_GREETING_STEP "kex_exchange_identification"
#define PROGRESS_KEYS_STEP "userauth_pubkey"
#define PROGRESS_OPTION "LogVerbose=*:" PROGRESS_GREETING_STEP "():*,*:" PROGRESS_KEYS_STEP "():*"

enum stage {
	STAGE_NONE,
	STAGE_CONNECTED,
	STAGE_GREETED, /* sshd has sent its version, so it has taken the connection */
	STAGE_AUTHENTICATING,
};

struct progress {
	enum stage stage;
	struct words keys; /* those that were offered */
};

/* Reads ssh's standard error, and takes the trace out of it. */
struct progress progress_take(struct arena *, struct buf *said);

#endif
