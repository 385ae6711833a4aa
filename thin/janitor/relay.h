/*
 * The janitor stands between the master and the agent, so that it can send heartbeats and hear a
 * stop while the agent is busy. All else it passes on as it is.
 */
#ifndef THINCTL_THIN_JANITOR_RELAY_H
#define THINCTL_THIN_JANITOR_RELAY_H

#include <poll.h>
#include <stdint.h>

#include "base/err.h"
#include "data/value.h"
#include "wire/frame.h"
#include "wire/options.h"
#include "wire/stream.h"

/* How many entries relay_watch() fills. */
#define RELAY_FDS (3 * STREAM_FDS)

struct relay {
	struct stream master;
	struct stream agent;
	struct stream agent_stderr;
	struct liveness liveness;
	enum stop stop; /* STOP_NOW also if the master is gone */
	enum lock_mode lock_wanted; /* LOCK_NOT_NEEDED unless the master is asking for it */
	bool commit_so_far_wanted; /* and the session is to go on */
	bool commit_wanted;
	bool reboot_wanted;
	/*
	 * After this much silence, unless it is 0, the run ends and `timed_out` is set. The
	 * connection stays, since a rollback may bring it back to life.
	 */
	double guard_timeout;
	bool timed_out;
	int64_t gather_until; /* until then the agent is not read, so that results form a batch */
};

/* The master is reached through standard input and output. */
struct relay relay_new(struct liveness);
void relay_attach(struct relay *, int agent_socket, int agent_stderr);
/* Passes on all that a dead agent has left, and closes its descriptors. */
void relay_detach(struct relay *);
/* Tells the master how it all went, and waits until that is sent or the link is dead. */
void relay_finish(struct relay *, const struct value *report);

/* Returns the moment at which relay_turn() is due, even if nothing arrives. */
int64_t relay_watch(struct relay *, struct pollfd fds[RELAY_FDS]);
void relay_turn(struct relay *, const struct pollfd fds[RELAY_FDS]);
/* A warning for the operator. */
void relay_note(struct relay *, struct str text);

#endif
