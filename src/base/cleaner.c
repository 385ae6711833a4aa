#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cleaner.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/proc.h"
#include "base/pulse.h"

#define RECHECK_SECONDS 0.002

_Noreturn static void
clean_at_end(int pipe, int (*clean)(const void *, struct err *), const void *context)
{
	struct err e;
	char byte;

	setsid();
	signal(SIGHUP, SIG_IGN);
	signal(SIGINT, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	/* Whoever reads the parent's output must not have to wait for this process. */
	close(STDIN_FILENO);
	close(STDOUT_FILENO);
	pulse_set(NULL, NULL);
	log_divert(NULL, NULL);
	while (read(pipe, &byte, 1) < 0 && errno == EINTR)
		continue;
	int rc = clean(context, &e);

	if (rc < 0)
		log_error("the clean-up failed: %s", e.text);
	_exit(rc < 0);
}

int
cleaner_start(struct cleaner *c, int (*clean)(const void *context, struct err *),
    const void *context, struct err *e)
{
	int ends[2] = { -1, -1 };

	if (pipe2(ends, O_CLOEXEC) < 0 || (c->pid = fork()) < 0) {
		err_format_sys(e, "cannot start a process");
		fd_close(&ends[0]);
		fd_close(&ends[1]);
		return -1;
	}
	close(ends[c->pid == 0]);
	if (c->pid == 0)
		clean_at_end(ends[0], clean, context);
	c->pipe = ends[1];
	return 0;
}

int
cleaner_finish(struct cleaner *c, double timeout)
{
	int64_t deadline = clock_deadline(timeout);
	int status = 0;

	fd_close(&c->pipe);
	while (!proc_has_exited(c->pid, &status) && clock_microseconds() < deadline)
		clock_sleep(RECHECK_SECONDS);
	waitpid(c->pid, NULL, WNOHANG);
	return status == 0 ? 0 : -1;
}
