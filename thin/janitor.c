#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/proc.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/janitor.h"
#include "thin/thin_dir.h"

#define TERM_GRACE_SECONDS 1.0
#define DELICATE_GRACE_SECONDS 600.0
#define IDLE_GRACE_SECONDS 30.0
#define RECHECK_MS 10

/* The first byte of a record, which ends with a NUL and is written to the pipe in one piece. */
enum record {
	RECORD_PATH = 'p',
	RECORD_GROUP = 'g',
	RECORD_DELICATE_GROUP = 'd',
	RECORD_FORGET = '-',
	RECORD_BUSY = 'b',
	RECORD_IDLE = 'i',
};

struct janitor {
	struct arena *arena;
	pid_t agent;
	bool busy;
	int pipe;
	struct buf unread;
	struct value *paths; /* a set */
	struct value *groups; /* number, as text: whether it is delicate */
};

static void
send_record(const struct agent *agent, enum record kind, const char *subject)
{
	char record[PIPE_BUF];
	int len = snprintf(record, sizeof(record), "%c%s", kind, subject);

	if (len > 0 && (size_t)len < sizeof(record))
		fd_write(agent->janitor, (struct str){ record, (size_t)len + 1 });
}

void
janitor_note_busy(const struct agent *agent, bool busy)
{
	send_record(agent, busy ? RECORD_BUSY : RECORD_IDLE, "");
}

int
janitor_watch_path(const struct agent *agent, const char *path, struct err *e)
{
	if (*path != '/' || strlen(path) + 2 > PIPE_BUF)
		return err_set(e, "the temporary path %s is relative or too long", path);
	send_record(agent, RECORD_PATH, path);
	return 0;
}

void
janitor_forget_path(const struct agent *agent, const char *path)
{
	send_record(agent, RECORD_FORGET, path);
}

static void
send_group(const struct agent *agent, enum record kind, pid_t group)
{
	char number[16];

	snprintf(number, sizeof(number), "%d", (int)group);
	send_record(agent, kind, number);
}

void
janitor_watch_group(const struct agent *agent, pid_t group, bool delicate)
{
	send_group(agent, delicate ? RECORD_DELICATE_GROUP : RECORD_GROUP, group);
}

void
janitor_forget_group(const struct agent *agent, pid_t group)
{
	send_group(agent, RECORD_FORGET, group);
}

static void
take_record(struct janitor *j, struct str record)
{
	const char *subject = record.ptr + 1;

	if (record.ptr[0] == RECORD_BUSY || record.ptr[0] == RECORD_IDLE)
		j->busy = record.ptr[0] == RECORD_BUSY;
	else if (record.ptr[0] == RECORD_FORGET)
		dict_take(*subject == '/' ? j->paths : j->groups, subject);
	else if (record.ptr[0] == RECORD_PATH)
		set_add(j->paths, value_text(j->arena, subject));
	else
		dict_set_bool(j->groups, subject, record.ptr[0] == RECORD_DELICATE_GROUP);
}

/* Reads all that is waiting. Closes the pipe once nobody holds its other end. */
static void
read_records(struct janitor *j)
{
	while (j->pipe >= 0) {
		ssize_t got = read(j->pipe, buf_room(&j->unread, PIPE_BUF), PIPE_BUF);

		if (got < 0 && (errno == EAGAIN || errno == EINTR))
			return;
		if (got <= 0) {
			fd_close(&j->pipe);
			return;
		}
		buf_commit(&j->unread, (size_t)got);
		struct str rest = buf_str(&j->unread);
		for (size_t end; (end = str_find(rest, STR("\0"))) != STR_NOT_FOUND;
		     rest = str_from(rest, end + 1))
			take_record(j, str_slice(rest, 0, end));
		memmove(j->unread.ptr, rest.ptr, rest.len);
		buf_truncate(&j->unread, rest.len);
	}
}

/* Sends a signal, or 0, to the groups of one sort. Returns whether any still exists. */
static bool
signal_groups(const struct janitor *j, bool delicate, int number)
{
	bool alive = false;
	int64_t group;

	for (size_t i = 0; i < j->groups->len; i++)
		if (j->groups->items[i]->boolean == delicate &&
		    str_to_int(j->groups->keys[i]->str, 10, &group) && group > 1)
			alive |= kill((pid_t)-group, number) == 0;
	return alive;
}

/* Orphans come to the janitor, and a group exists for as long as one of them is not reaped. */
static void
reap(struct janitor *j, int *agent_status)
{
	int wait_status;

	for (pid_t pid; (pid = waitpid(-1, &wait_status, WNOHANG)) > 0;) {
		if (pid == j->agent) {
			*agent_status = proc_status(wait_status);
			j->agent = -1;
		}
	}
}

static void
await_groups(struct janitor *j, bool delicate, double seconds, int *agent_status)
{
	int64_t deadline = clock_deadline(seconds);

	for (;;) {
		read_records(j);
		reap(j, agent_status);
		if (!signal_groups(j, delicate, 0) || clock_microseconds() >= deadline)
			return;
		poll(NULL, 0, RECHECK_MS);
	}
}

/* Returns when the agent has ended, the master is gone, or a signal says to stop. */
static void
stand_by(struct janitor *j, int signals, int *agent_status)
{
	struct signalfd_siginfo received;
	int64_t deadline = CLOCK_NEVER;
	int input = STDIN_FILENO;

	while (j->agent > 0 && clock_microseconds() < deadline) {
		/* Standard input is the agent's to read; the janitor only looks for its end. */
		struct pollfd fds[] = { { j->pipe, POLLIN, 0 }, { signals, POLLIN, 0 },
			{ input, POLLRDHUP, 0 } };

		poll(fds, COUNT_OF(fds), clock_poll_timeout(deadline));
		read_records(j);
		if (fds[2].revents != 0) {
			input = -1;
			deadline = clock_deadline(IDLE_GRACE_SECONDS);
		}
		if (input < 0 && j->busy)
			return;
		if (fds[1].revents != 0 && read(signals, &received, sizeof(received)) > 0 &&
		    received.ssi_signo != SIGCHLD)
			return;
		reap(j, agent_status);
	}
}

static void
stop_everything(struct janitor *j, int *agent_status)
{
	/* The agent stays meanwhile, since it reads their output. */
	await_groups(j, true, DELICATE_GRACE_SECONDS, agent_status);
	if (j->agent > 0) {
		/* Nobody is left to hear its result. */
		kill(j->agent, SIGKILL);
		waitpid(j->agent, NULL, 0);
		j->agent = -1;
	}
	/* A child that is just starting holds the pipe until it has registered and become its
	 * program. */
	for (int64_t deadline = clock_deadline(TERM_GRACE_SECONDS);
	     j->pipe >= 0 && clock_microseconds() < deadline;) {
		poll(&(struct pollfd){ j->pipe, POLLIN, 0 }, 1, RECHECK_MS);
		read_records(j);
	}
	signal_groups(j, false, SIGTERM);
	await_groups(j, false, TERM_GRACE_SECONDS, agent_status);
	signal_groups(j, false, SIGKILL);
	signal_groups(j, true, SIGKILL);
}

static int
clean_up(struct janitor *j, struct agent *agent, int signals, struct err *e)
{
	int agent_status = 0;
	bool clean = true;

	stand_by(j, signals, &agent_status);
	stop_everything(j, &agent_status);
	for (size_t i = 0; i <= j->paths->len; i++) {
		if ((i < j->paths->len ? fs_remove(j->paths->keys[i]->str.ptr, e) :
					 thin_dir_clean(agent, e)) < 0) {
			log_error("the clean-up failed: %s", e->text);
			clean = false;
		}
	}
	if (agent_status < 0)
		log_error("the agent was ended by %s", proc_describe(j->arena, agent_status));
	return agent_status != 0 || !clean;
}

bool
janitor_start(struct agent *agent, int *status, struct err *e)
{
	struct arena *ar = agent->arena;
	struct janitor j = { .arena = ar,
		.unread = buf_new(ar),
		.paths = container_new(ar, VALUE_SET),
		.groups = dict_new(ar) };
	static const int watched[] = { SIGCHLD, SIGHUP, SIGINT, SIGTERM };
	pid_t janitor = getpid();
	sigset_t blocked;
	sigset_t before;
	int ends[2];

	sigemptyset(&blocked);
	for (size_t i = 0; i < COUNT_OF(watched); i++)
		sigaddset(&blocked, watched[i]);
	sigprocmask(SIG_BLOCK, &blocked, &before);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	int signals = signalfd(-1, &blocked, SFD_CLOEXEC);

	if (signals < 0 || pipe2(ends, O_CLOEXEC) < 0 || (j.agent = fork()) < 0) {
		log_error("cannot start the janitor: %s", strerror(errno));
		*status = 1;
		return false;
	}
	if (j.agent == 0) {
		close(signals);
		close(ends[0]);
		agent->janitor = ends[1];
		sigprocmask(SIG_SETMASK, &before, NULL);
		/* Without its janitor the agent must not go on; the shim then cleans up. */
		if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != janitor)
			_exit(1);
		return true;
	}
	close(ends[1]);
	j.pipe = ends[0];
	fcntl(j.pipe, F_SETFL, O_NONBLOCK);
	*status = clean_up(&j, agent, signals, e);
	return false;
}
