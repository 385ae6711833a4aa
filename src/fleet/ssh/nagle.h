/*
 * ssh and sshd leave Nagle's algorithm on until the session starts. So twice in a login, a small
 * packet waits 40 ms for a delayed acknowledgement, however near the host is. ssh has no option
 * against that, so two TCP options are set on its socket. Nothing is read from it or written to it.
 */
#ifndef THINCTL_FLEET_SSH_NAGLE_H
#define THINCTL_FLEET_SSH_NAGLE_H

#include <stdbool.h>
#include <stdint.h>

#include "fleet/ssh/link.h"

/* Starts as zeros. */
struct nagle {
	bool is_off;
	int64_t acknowledge_at; /* CLOCK_NEVER once that is done */
};

/* Call it whenever ssh has spoken during a login, and at the time that it returns. */
int64_t nagle_tend(struct nagle *, const struct link *);

#endif
