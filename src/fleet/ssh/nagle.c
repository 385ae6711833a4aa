#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/clock.h"
#include "base/fs.h"
#include "fleet/ssh/nagle.h"
#include "fleet/ssh/progress.h"

/* The connection is among the first descriptors that ssh opens. */
#define SOCKET_FD_MAX 8
/* ssh traces its request for a session just before it sends it, and sending undoes TCP_QUICKACK. */
#define SENDING_SECONDS 0.002

/* Does nothing if ssh has no connection of its own, or the kernel refuses to lend it. */
static void
set_option(pid_t ssh, int option)
{
	const int on = 1;

	/* A filter, such as systemd's @system-service, may kill whoever calls pidfd_getfd(). */
	if (prctl(PR_GET_SECCOMP) != 0)
		return;
	int process = (int)syscall(SYS_pidfd_open, ssh, 0);
	bool is_set = false;

	for (int fd = STDERR_FILENO + 1; process >= 0 && !is_set && fd <= SOCKET_FD_MAX; fd++) {
		int copy = (int)syscall(SYS_pidfd_getfd, process, fd, 0);

		if (copy < 0)
			break;
		is_set = setsockopt(copy, IPPROTO_TCP, option, &on, sizeof(on)) == 0;
		fd_close(&copy);
	}
	fd_close(&process);
}

int64_t
nagle_tend(struct nagle *n, const struct link *l)
{
	struct str said = buf_str(&l->said);

	/* ssh's first request after the key exchange would wait for the host. */
	if (!n->is_off && progress_has_reached(said, PROGRESS_GREETING_STEP)) {
		set_option(l->proc.pid, TCP_NODELAY);
		n->is_off = true;
	}
	if (n->acknowledge_at == 0 && progress_has_reached(said, PROGRESS_SESSION_STEP))
		n->acknowledge_at = clock_deadline(SENDING_SECONDS);
	if (n->acknowledge_at == 0)
		return CLOCK_NEVER;
	/* sshd's consent to the session would wait for ssh. */
	if (clock_microseconds() >= n->acknowledge_at) {
		set_option(l->proc.pid, TCP_QUICKACK);
		n->acknowledge_at = CLOCK_NEVER;
	}
	return n->acknowledge_at;
}
