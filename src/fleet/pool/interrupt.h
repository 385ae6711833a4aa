/* What cuts a run short: signals and the deadline. */
#ifndef THINCTL_FLEET_POOL_INTERRUPT_H
#define THINCTL_FLEET_POOL_INTERRUPT_H

#include <signal.h>
#include <stdint.h>

#include "base/err.h"
#include "wire/frame.h"

struct interrupt {
	int fd; /* readable when a signal is waiting */
	int64_t deadline;
	enum stop stop;
	const char *reason;
	int signal; /* the one that thinctl's exit status is to name, or 0 */
	int64_t since; /* when `stop` became STOP_NOW or more */
	int ctrl_c_count;
	sigset_t inherited_mask;
};

/* Blocks the signals, so that they count only through interrupt_poll(). */
int interrupt_start(struct interrupt *, int64_t deadline, struct err *);
/* Restores the signal mask. If a signal has come meanwhile, it ends the process now. */
void interrupt_end(struct interrupt *);
/* Never waits. */
enum stop interrupt_poll(struct interrupt *);
/* When interrupt_poll() or interrupt_is_overdue() will have something new without a signal. */
int64_t interrupt_due(const struct interrupt *);
/* Whether the workers have had their time to end, and nothing is to be waited for any more. */
bool interrupt_is_overdue(const struct interrupt *);

#endif
