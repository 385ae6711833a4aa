/*
 * How far a login came. ssh words its failures differently from one release to the next, and not at
 * all with LogLevel QUIET. So it is asked to trace the steps that matter.
 */
#ifndef THINCTL_FLEET_SSH_PROGRESS_H
#define THINCTL_FLEET_SSH_PROGRESS_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/str.h"
#include "base/words.h"

/* The names are those of functions in ssh. All have ended before a session starts. */
#define PROGRESS_GREETING_STEP "kex_exchange_identification"
#define PROGRESS_KEYS_STEP "userauth_pubkey"
#define PROGRESS_SESSION_STEP "ssh_session2_open"
#define PROGRESS_OPTION \
	"LogVerbose=*:" PROGRESS_GREETING_STEP "():*,*:" PROGRESS_KEYS_STEP \
	"():*,*:" PROGRESS_SESSION_STEP "():*"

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

/* Whether ssh's standard error has a trace of that step. */
bool progress_has_reached(struct str said, const char *step);
/* Reads ssh's standard error, and takes the trace out of it. */
struct progress progress_take(struct arena *, struct buf *said);

#endif
