#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/proc.h"
#include "base/pulse.h"
#include "base/words.h"
#include "sls/stores/gpg_agent.h"

#define RECHECK_SECONDS 0.002
#define PATIENCE_SECONDS 10

/*
 * gpg-agent refuses to start beside one that runs, and the keeper then exits without a word. Else
 * it prints a line, and waits for the end of its input, which even `kill -9` of thinctl brings.
 * --no-detach keeps the agent in the keeper's process group, and its output open until it exits.
 * GnuPG 2.4 starts a second daemon, keyboxd.
 */
#define KEEPER \
	"trap '' PIPE; exec 2>/dev/null; " \
	"gpg-agent --homedir \"$1\" --daemon --no-detach </dev/null || exit; " \
	"echo; read -r line; gpgconf --homedir \"$1\" --kill keyboxd; kill 0"

/*
 * Workers and other runs share an agent, so none may stop its own while another's gpg is at work.
 * Returns a descriptor that holds the lock.
 */
static int
lock_keys(const char *key_dir, struct err *e)
{
	int fd = open(key_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int rc = fd < 0 ? err_sys(e, "cannot open the directory") : 0;

	while (rc == 0 && flock(fd, LOCK_EX | LOCK_NB) < 0) {
		rc = errno == EWOULDBLOCK ? pulse(e) : err_sys(e, "cannot lock the directory");
		clock_sleep(RECHECK_SECONDS);
	}
	if (rc < 0)
		fd_close(&fd);
	return fd;
}

/* Whether the keeper has printed something, rather than closed its output or kept silent. */
static bool
keeper_speaks(const struct proc *keeper)
{
	struct pollfd output = { keeper->out, POLLIN, 0 };
	int64_t deadline = clock_deadline(PATIENCE_SECONDS);
	char byte;

	while (poll(&output, 1, clock_poll_timeout(deadline)) < 0 && errno == EINTR)
		continue;
	return read(keeper->out, &byte, 1) == 1;
}

static void
end_keeper(struct proc *keeper)
{
	fd_close(&keeper->in);
	while (keeper_speaks(keeper))
		continue;
	kill(-keeper->pid, SIGKILL);
	proc_finish(keeper);
	keeper->pid = 0;
}

const char *
gpg_agent_home(struct arena *ar, const char *configured)
{
	const char *dir = configured != NULL ? configured : getenv("GNUPGHOME");

	return fs_absolute(ar, dir != NULL && *dir != '\0' ? dir : "~/.gnupg");
}

int
gpg_agent_run(struct arena *ar, struct gpg_agent *agent, const struct proc_spec *spec,
    struct proc_result *result, struct err *e)
{
	struct proc_spec keeper = { .argv = WORDS("sh", "-c", KEEPER, "sh", agent->key_dir) };
	int lock = lock_keys(agent->key_dir, e);
	int rc = lock < 0 ? -1 : 0;

	if (rc == 0 && agent->keeper.pid <= 0) {
		rc = proc_start(&keeper, &agent->keeper, e);
		if (rc < 0)
			agent->keeper.pid = 0;
		else if (!keeper_speaks(&agent->keeper))
			end_keeper(&agent->keeper);
	}
	if (rc == 0)
		rc = proc_run(ar, spec, result, e);
	fd_close(&lock);
	return rc;
}

void
gpg_agent_stop(struct gpg_agent *agent)
{
	struct err ignored;

	if (agent->keeper.pid == 0)
		return;
	int lock = lock_keys(agent->key_dir, &ignored);

	end_keeper(&agent->keeper);
	fd_close(&lock);
}
