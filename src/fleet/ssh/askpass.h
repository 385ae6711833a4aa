/*
 * ssh asks its questions of a helper, which is thinctl itself and passes them to the worker over a
 * socket. So no secret is ever in an argument, an environment or a file.
 */
#ifndef THINCTL_FLEET_SSH_ASKPASS_H
#define THINCTL_FLEET_SSH_ASKPASS_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/words.h"

/* Whether this process was started by ssh as the helper. */
bool askpass_is_helper(int argc, char **argv);
/* Returns the exit status. */
int askpass_run_helper(const char *prompt);

/* Opens the socket, and adds to ssh's environment what leads it there. Returns the descriptor. */
int askpass_listen(struct words *environment, struct err *);

struct askpass_request {
	int fd;
	const char *prompt;
	bool direct; /* from the host's own ssh, rather than a jump host's or a proxy */
	bool notice; /* it wants no answer */
};

/* False if there is no request, or if it is not from a descendant of `transport`. */
bool askpass_accept(struct arena *, int listener, pid_t transport, struct askpass_request *);
/* `answer` is NULL to decline. */
void askpass_reply(struct askpass_request *, const char *answer);

#endif
