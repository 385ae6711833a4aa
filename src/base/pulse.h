/*
 * A process has one thread, so long work must stop now and then to let it tend its connections and
 * learn that it should give up. Whatever may take more than a moment calls pulse().
 */
#ifndef THINCTL_BASE_PULSE_H
#define THINCTL_BASE_PULSE_H

#include "base/err.h"

/* The hook must not block, and must not call what pulses. It is NULL for none. */
void pulse_set(int (*hook)(void *context, struct err *), void *context);
/* Cheap enough for a loop. Fails if the work is to be given up. */
int pulse(struct err *);
/* Shortens a time-out for poll(), so that the caller gets to pulse in time. */
int pulse_timeout(int milliseconds);

#endif
