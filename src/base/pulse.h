/*
 * Every process is single-threaded, so long work must pause regularly to service the process's
 * connections and to learn whether it has been cancelled. Any code that may take more than a moment
 * calls pulse(), which runs the process's hook for that.
 */
#ifndef THINCTL_BASE_PULSE_H
#define THINCTL_BASE_PULSE_H

#include "base/err.h"

/* Sets the hook, or removes it with NULL. The hook must not block or lead to a call of pulse(). */
void pulse_set(int (*hook)(void *context, struct err *), void *context);
/* Runs the hook if it is due, and fails if the work is cancelled. Cheap enough for a loop. */
int pulse(struct err *);
/* Shortens a timeout for poll(), so that the caller wakes in time to call pulse(). */
int pulse_timeout(int milliseconds);

#endif
