#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/local_socket.h"
#include "base/macros.h"
#include "base/str.h"
#include "thin/agent.h"
#include "thin/janitor/run_lock.h"
#include "thin/janitor/sweep.h"
#include "thin/janitor/watcher.h"

#define DISMISSAL "done"

/* systemd stops no unit's processes in its own group, and joining that leaves nothing behind. */
static const char *const safe_groups[] = {
	"/sys/fs/cgroup/init.scope/cgroup.procs",
	"/sys/fs/cgroup/unified/init.scope/cgroup.procs",
	"/sys/fs/cgroup/systemd/init.scope/cgroup.procs",
};

void
watcher_leave_login(void)
{
	int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);

	setsid();
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(nowhere, fd);
	fd_close(&nowhere);
	for (size_t i = 0; i < COUNT_OF(safe_groups); i++) {
		int fd = open(safe_groups[i], O_WRONLY | O_CLOEXEC);

		fd_write(fd, STR("0"));
		fd_close(&fd);
	}
}

_Noreturn static void
watch(const struct agent *agent, int janitor)
{
	struct run_lock lock = run_lock_new(agent->arena, &agent->options);
	char word[sizeof(DISMISSAL)];
	int passed;

	while (local_socket_receive(janitor, word, sizeof(word), &passed) > 0) {
		if (strcmp(word, DISMISSAL) == 0)
			_exit(0);
		if (passed >= 0)
			lock.fd = passed;
	}
	sweep_held_run(agent, &lock);
	_exit(0);
}

int
watcher_start(const struct agent *agent)
{
	int ends[2];
	int status = -1;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;
	pid_t child = fork();

	if (child == 0) {
		close(ends[0]);
		watcher_leave_login();
		/* It must not be found among the login's descendants either. */
		if ((child = fork()) == 0)
			watch(agent, ends[1]);
		_exit(child < 0);
	}
	close(ends[1]);
	if (child < 0 || waitpid(child, &status, 0) < 0 || status != 0)
		fd_close(&ends[0]);
	return ends[0];
}

bool
watcher_share_lock(int watcher, int lock)
{
	return watcher >= 0 && local_socket_send(watcher, "lock", lock) == 0;
}

void
watcher_dismiss(int *watcher)
{
	char nothing;

	if (*watcher >= 0 && local_socket_send(*watcher, DISMISSAL, -1) == 0)
		recv(*watcher, &nothing, 1, 0);
	fd_close(watcher);
}
