/* The connection to a host: the ssh process (sh with --local), and the bytes to and from it. */
#ifndef THINCTL_FLEET_SSH_LINK_H
#define THINCTL_FLEET_SSH_LINK_H

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/proc.h"
#include "base/str.h"
#include "wire/stream.h"

/* How many entries link_watch() fills. */
#define LINK_FDS (STREAM_FDS + 1)

struct link {
	struct arena *arena;
	struct proc proc; /* its pid is -1 once it is closed */
	const char *program;
	const char *marker; /* starts the shim's lines */
	struct stream stream;
	struct buf said; /* the last part of its standard error */
	size_t said_max;
	struct liveness liveness; /* none until the login has succeeded */
	struct str beat; /* the heartbeat to send; empty if the other side expects none */
	int status;
	struct link *next; /* in its worker's list */
};

/* The master's frame_compressor. */
struct str link_compress(struct arena *, struct str plain);
struct link *link_start(struct arena *, const struct proc_spec *, struct err *);
/* Sends a heartbeat if one is due, and returns when to call it again. */
int64_t link_watch(struct link *, struct pollfd fds[LINK_FDS]);
void link_pump(struct link *, const struct pollfd fds[LINK_FDS]);
/* Fails if nothing more will arrive. */
int link_check(const struct link *, struct err *);
/* Ends the transport if it is still there, with all that it started, and sets `status`. */
void link_close(struct link *);
/* Adds to the error how a closed link ended, and what it had said. */
void link_explain(const struct link *, struct err *);

#endif
