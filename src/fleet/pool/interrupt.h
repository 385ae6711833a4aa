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

/* From now on the signals only count through interrupt_poll(). `seconds` is 0 for no deadline. */
int interrupt_start(struct interrupt *, double seconds, struct err *);
/* Lets the signals act again. One that has come meanwhile ends the process. */
void interrupt_end(struct interrupt *);
/* Never waits. */
enum stop interrupt_poll(struct interrupt *);
/* When interrupt_poll() or interrupt_is_overdue() will have something new without a signal. */
int64_t interrupt_due(const struct interrupt *);
/* Whether the workers have had their time to end, and nothing is to be waited for any more. */
bool interrupt_is_overdue(const struct interrupt *);

#endif
