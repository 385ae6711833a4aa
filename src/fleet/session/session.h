/* One login to one host, from the agent's greeting to the end of the wipe. */
#ifndef THINCTL_FLEET_SESSION_SESSION_H
#define THINCTL_FLEET_SESSION_SESSION_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"
#include "fleet/roster/host_settings.h"
#include "fleet/session/thin.h"
#include "fleet/session/worker.h"
#include "fleet/ssh/link.h"
#include "sls/host/host.h"
#include "wire/frame.h"
#include "wire/options.h"

struct session {
	struct arena *arena;
	struct worker *worker;
	const struct roster_host *entry; /* the host's, in the roster */
	struct options options;
	const struct thins *thins;
	const char *deploy_key; /* may be NULL */
	bool on_master; /* its agent serves pillar templates, and is not the host's own */
	struct sls_host *host; /* answers what the agent asks; set it before the first call */
	enum lock_mode lock; /* what session_lock() asks for */
	bool stays_open; /* no call is the last, since a further job may follow */

	struct link *link; /* NULL if there was no login */
	struct value *hello;
	struct value *end; /* the janitor's report */
	const char *loss; /* why the session ended early, once it has */
	bool is_over; /* after session_wind_up() */
	bool has_lock;
	enum stop ordered;
	size_t open_calls;
	size_t messages;
	size_t notes;
};

/* Fill in the first group of members. Returns once the agent has greeted. */
int session_open(struct session *, struct err *);
/* The same for a new login, past any ControlMaster, which a reboot leaves dead. */
int session_open_anew(struct session *, struct err *);
/* Takes the run lock, if the options say that the janitor is to wait for this. */
int session_lock(struct session *, struct err *);
/* An `sls_endpoint`. The request goes with the options package. */
struct value *session_call(void *session, struct arena *, struct value *request, struct err *);
/*
 * Has the agent forget what earlier calls have told it, and take `test` for its options package.
 * `hello` then has the present grains.
 */
int session_renew(struct session *, bool test, struct err *);
/* Tells the host to keep a run that it could roll back. Its report says whether it has. */
void session_commit(struct session *);
/* The same between two jobs, and the session goes on. If it fails, the session is lost. */
int session_commit_so_far(struct session *, struct err *);
/* Tells the host of a stop now, and not only when the agent is next waited for. */
void session_pass_on_stop(struct session *);
/* Waits until the host has cleaned up. Fails if it could not, or if the session was lost. */
int session_close(struct session *, struct err *);
/* The same after an answer that asks for a reboot. The link stays, for next_boot.h. */
int session_wind_up(struct session *, struct err *);
/* Whether it ended because another run holds the host's run lock. */
bool session_was_busy(const struct session *);

#endif
