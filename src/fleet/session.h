/* One login to one host, from the shim's first word to the end of the wipe. */
#ifndef THINCTL_FLEET_SESSION_H
#define THINCTL_FLEET_SESSION_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/proc.h"
#include "bundle/thin.h"
#include "data/value.h"
#include "fleet/roster.h"
#include "sls/host.h"
#include "wire/channel.h"
#include "wire/options.h"

struct session {
	struct arena *arena;
	struct options options;
	struct proc transport; /* ssh, or sh */
	const char *program;
	struct channel channel;
	struct buf said; /* the end of the transport's standard error */
	int stop;
	struct value *hello;
	bool on_master; /* its agent serves pillar templates, and is not the host's own */
	struct sls_host *host; /* answers what the agent asks; set it before the first call */
};

/* Returns once the agent has greeted. `stop` becomes readable when the session is to end early. */
struct session *session_open(struct arena *, const struct roster_host *, struct options,
    const struct thin *, int stop, struct err *);
/* An `sls_endpoint`. The request goes with the options package. */
struct value *session_call(void *session, struct arena *, struct value *request, struct err *);
/* Waits until the target has cleaned up, and fails if it could not. */
int session_close(struct session *, struct err *);

#endif
