#include "base/clock.h"
#include "base/err.h"
#include "base/pulse.h"

#define PULSE_MS 50

static int (*pulse_hook)(void *, struct err *);
static void *pulse_context;
static int64_t next_due;

void
pulse_set(int (*hook)(void *context, struct err *), void *context)
{
	pulse_hook = hook;
	pulse_context = context;
	next_due = 0;
}

int
pulse(struct err *e)
{
	if (pulse_hook == NULL || clock_microseconds() < next_due)
		return 0;
	if (pulse_hook(pulse_context, e) < 0)
		return -1;
	next_due = clock_deadline(PULSE_MS / 1000.0);
	return 0;
}

int
pulse_timeout(int milliseconds)
{
	return pulse_hook != NULL && (milliseconds < 0 || milliseconds > PULSE_MS) ? PULSE_MS :
										     milliseconds;
}
