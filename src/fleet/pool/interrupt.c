#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "fleet/pool/interrupt.h"
#include "wire/frame.h"

#define OVERDUE_MICROSECONDS 3000000

int
interrupt_start(struct interrupt *i, int64_t deadline, struct err *e)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	struct sigaction inherited;
	sigset_t set;

	sigemptyset(&set);
	/* One that is ignored, as under nohup, stays so. */
	for (size_t k = 0; k < COUNT_OF(numbers); k++)
		if (sigaction(numbers[k], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
			sigaddset(&set, numbers[k]);
	*i = (struct interrupt){ .fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK),
		.deadline = deadline };
	sigprocmask(SIG_BLOCK, &set, &i->inherited_mask);
	return i->fd >= 0 ? 0 : err_sys(e, "cannot watch for signals");
}

void
interrupt_end(struct interrupt *i)
{
	fd_close(&i->fd);
	sigprocmask(SIG_SETMASK, &i->inherited_mask, NULL);
	if (i->signal != 0)
		raise(i->signal);
}

static void
raise_to(struct interrupt *i, enum stop stop, const char *reason)
{
	if (stop <= i->stop)
		return;
	i->stop = stop;
	i->reason = reason;
	i->since = clock_microseconds();
}

enum stop
interrupt_poll(struct interrupt *i)
{
	struct signalfd_siginfo received;

	while (read(i->fd, &received, sizeof(received)) > 0) {
		i->signal = (int)received.ssi_signo;
		if (i->signal != SIGINT)
			raise_to(i, STOP_NOW, "the run was ended by a signal");
		else
			raise_to(i, ++i->ctrl_c_count == 1 ? STOP_GENTLY : STOP_BY_FORCE,
			    "the run was interrupted");
	}
	if (clock_microseconds() >= i->deadline)
		raise_to(i, STOP_NOW, "the run's deadline has passed");
	return i->stop;
}

int64_t
interrupt_due(const struct interrupt *i)
{
	if (i->stop < STOP_NOW)
		return i->deadline;
	return interrupt_is_overdue(i) ? CLOCK_NEVER : i->since + OVERDUE_MICROSECONDS;
}

bool
interrupt_is_overdue(const struct interrupt *i)
{
	return i->stop >= STOP_NOW && clock_microseconds() >= i->since + OVERDUE_MICROSECONDS;
}
