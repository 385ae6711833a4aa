#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/janitor/guardian.h"
#include "thin/janitor/janitor.h"
#include "thin/janitor/ledger.h"
#include "thin/janitor/relay.h"
#include "thin/janitor/restart.h"
#include "thin/janitor/run_lock.h"
#include "thin/janitor/sweep.h"
#include "thin/janitor/thin_dir.h"
#include "thin/janitor/watcher.h"
#include "thin/undo/journal.h"

#define RECHECK_SECONDS 0.01
#define LOCK_RECHECK_SECONDS 0.05
/* How long the programs that the agent was just starting get to register. */
#define REGISTER_SECONDS 0.5

struct janitor {
	struct agent *agent;
	const struct janitor_orders *orders;
	struct relay relay;
	struct ledger ledger;
	struct run_lock lock;
	struct guardian guardian;
	int run_dir; /* locked */
	int records;
	int signals;
	sigset_t inherited_mask;
	pid_t child; /* the agent, until it is reaped */
	int child_status;
	struct buf errors; /* why the host fails */
	bool busy;
};

/* The sockets and the pipe between janitor and agent. In each pair, the janitor has the first. */
struct connections {
	int records[2];
	int frames[2];
	int stderr_pipe[2];
};

static void
add_error(struct janitor *j, const char *text)
{
	buf_separate(&j->errors, "; ");
	buf_add_text(&j->errors, text);
}

/* The janitor is a subreaper, so it also reaps the orphans of what the agent started. */
static void
take_signals(struct janitor *j)
{
	struct signalfd_siginfo received;
	int wait_status;

	while (read(j->signals, &received, sizeof(received)) > 0) {
		if (received.ssi_signo != SIGCHLD && j->guardian.signalled == 0)
			j->guardian.signalled = clock_microseconds();
		if (received.ssi_signo == SIGCHLD || j->relay.stop >= STOP_NOW)
			continue;
		j->relay.stop = STOP_NOW;
		add_error(j,
		    str_printf(j->agent->arena, "the run was told to end, by %s",
			proc_describe(j->agent->arena, -(int)received.ssi_signo)));
	}
	for (pid_t pid; (pid = waitpid(-1, &wait_status, WNOHANG)) > 0;) {
		if (pid == j->child) {
			j->child_status = proc_status(wait_status);
			j->child = -1;
		}
	}
}

/* Waits for anything to happen, or for `seconds` if those are not 0, and deals with it. */
static void
handle_events(void *janitor, double seconds)
{
	struct janitor *j = janitor;
	struct pollfd fds[3 + RELAY_FDS] = { { j->signals, POLLIN, 0 }, { j->records, POLLIN, 0 },
		{ j->lock.fd, POLLIN, 0 } };
	int64_t due = relay_watch(&j->relay, fds + 3);

	poll(fds, COUNT_OF(fds), clock_poll_timeout(MIN_OF(due, clock_deadline(seconds))));
	relay_turn(&j->relay, fds + 3);
	if (fds[0].revents != 0)
		take_signals(j);
	if (fds[1].revents != 0)
		ledger_receive(&j->ledger, &j->records);
	if (fds[2].revents != 0)
		run_lock_answer(&j->lock);
	j->agent->shared->stopping = j->relay.stop != STOP_NONE;
}

/* Returns whether the session goes ahead. */
static bool
await_lock(struct janitor *j, enum lock_mode mode)
{
	const struct options *o = &j->agent->options;
	int64_t deadline = clock_deadline(o->queue_timeout);
	bool announced = false;

	while (mode != LOCK_NOT_NEEDED && j->relay.stop == STOP_NONE && !j->busy) {
		struct arena *ar = arena_new();
		const char *holder;
		enum lock_outcome outcome = run_lock_try(&j->lock, ar, &holder);

		if (outcome == LOCK_USURPED) {
			relay_note(&j->relay,
			    str_of(str_printf(
				ar, "the run lock is held by %s, and is ignored", holder)));
		} else if (holder != NULL &&
		    (mode == LOCK_OR_FAIL || clock_microseconds() >= deadline)) {
			add_error(j, str_printf(ar, "the host is busy with %s", holder));
			j->busy = true;
		} else if (holder != NULL && !announced) {
			relay_note(&j->relay,
			    str_of(str_printf(ar, "waiting: the host is busy with %s", holder)));
			announced = true;
		}
		arena_free(ar);
		if (outcome != LOCK_BUSY) {
			watcher_share_lock(j->guardian.watcher, j->lock.fd);
			return true;
		}
		handle_events(j, j->busy ? RECHECK_SECONDS : LOCK_RECHECK_SECONDS);
	}
	return mode == LOCK_NOT_NEEDED;
}

static void
close_ends(struct connections *p, size_t side)
{
	fd_close(&p->records[side]);
	fd_close(&p->frames[side]);
	fd_close(&p->stderr_pipe[side]);
}

static void
become_agent(struct janitor *j, struct connections *p, pid_t janitor)
{
	/* Without its janitor the agent must not go on; the shim then cleans up. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != janitor ||
	    dup2(p->frames[1], STDIN_FILENO) < 0 || dup2(p->frames[1], STDOUT_FILENO) < 0 ||
	    dup2(p->stderr_pipe[1], STDERR_FILENO) < 0 ||
	    (chdir(j->orders->origin) < 0 && chdir("/") < 0))
		_exit(1);
	j->agent->janitor = p->records[1];
	p->records[1] = -1;
	close_ends(p, 0);
	close_ends(p, 1);
	fd_close(&j->signals);
	fd_close(&j->lock.fd);
	fd_close(&j->run_dir);
	stream_free(&j->relay.master);
	sigprocmask(SIG_SETMASK, &j->inherited_mask, NULL);
}

/* Returns as fork() does. */
static pid_t
fork_agent(struct janitor *j)
{
	struct connections p = { { -1, -1 }, { -1, -1 }, { -1, -1 } };
	pid_t janitor = getpid();

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, p.records) < 0 ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, p.frames) < 0 ||
	    pipe2(p.stderr_pipe, O_CLOEXEC) < 0 || (j->child = fork()) < 0) {
		add_error(
		    j, str_printf(j->agent->arena, "cannot start the agent: %s", strerror(errno)));
		close_ends(&p, 0);
	} else if (j->child == 0) {
		become_agent(j, &p, janitor);
	} else {
		j->records = p.records[0];
		relay_attach(&j->relay, p.frames[0], p.stderr_pipe[0]);
	}
	close_ends(&p, 1);
	return j->child;
}

/* Each returns whether the session goes on. */
static bool
grant_lock(struct janitor *j)
{
	enum lock_mode mode = j->relay.lock_wanted;
	struct err ignored;

	j->relay.lock_wanted = LOCK_NOT_NEEDED;
	if (j->lock.fd < 0 && !await_lock(j, mode))
		return false;
	stream_send(&j->relay.master, MESSAGE_LOCK, value_none(), &ignored);
	return true;
}

static bool
commit_so_far(struct janitor *j)
{
	struct err e;

	j->relay.commit_so_far_wanted = false;
	if (j->relay.timed_out)
		return false;
	if (undo_journal_commit(j->agent->arena, j->agent->run_dir, &e) < 0) {
		add_error(j, e.text);
		return false;
	}
	stream_send(&j->relay.master, MESSAGE_COMMIT, value_none(), &e);
	return true;
}

static void
supervise(struct janitor *j)
{
	while (j->child > 0 && j->relay.stop < STOP_NOW) {
		handle_events(j, 0);
		if ((j->relay.lock_wanted != LOCK_NOT_NEEDED && !grant_lock(j)) ||
		    (j->relay.commit_so_far_wanted && !commit_so_far(j)))
			return;
	}
}

static struct value *
make_report(struct janitor *j, bool cleaned)
{
	struct value *end = dict_new(j->agent->arena);

	dict_set_text(end, "error", j->errors.len > 0 ? buf_text(&j->errors) : NULL);
	dict_set_bool(end, "busy", j->busy);
	dict_set_bool(end, "cleaned", cleaned);
	guardian_report(&j->guardian, end);
	return end;
}

/*
 * Reports, and reboots when the master then says so. The run lock stays until the host goes down or
 * the master lets go, so that no other run starts only to be cut short.
 */
static void
see_master_off(struct janitor *j)
{
	struct relay *r = &j->relay;
	struct err e;

	stream_send(&r->master, MESSAGE_END, make_report(j, true), &e);
	while (r->stop < STOP_NOW) {
		handle_events(j, 0);
		if (!r->reboot_wanted)
			continue;
		r->reboot_wanted = false;
		stream_send(&r->master, MESSAGE_REBOOT,
		    restart_system(j->agent, &e) < 0 ? value_text(j->agent->arena, e.text) :
						       value_none(),
		    &e);
	}
}

static void
take_leave(struct janitor *j, bool has_ended_well)
{
	const struct agent *agent = j->agent;
	bool reboots = has_ended_well && j->errors.len == 0 && agent->shared->reboot_is_due;
	struct err e;

	if (reboots && !agent->is_detached) {
		see_master_off(j);
		return;
	}
	if (reboots && restart_system(agent, &e) < 0)
		add_error(j, str_printf(agent->arena, "the host was not rebooted: %s", e.text));
	if (!j->guardian.is_unsettled)
		fd_close(&j->lock.fd);
	relay_finish(&j->relay, make_report(j, true));
}

static void
end_agent(struct janitor *j)
{
	if (j->child > 0 && j->relay.timed_out)
		add_error(j, "the host heard nothing from the master within the guard's timeout");
	if (j->child > 0) {
		kill(j->child, SIGKILL);
		waitpid(j->child, NULL, 0);
		j->child = -1;
	} else if (j->child_status != 0) {
		add_error(j,
		    str_printf(j->agent->arena, "the agent ended with %s",
			proc_describe(j->agent->arena, j->child_status)));
	}
	/* A child of the agent holds the socket open until it has registered and called exec. */
	for (int64_t deadline = clock_deadline(REGISTER_SECONDS);
	     j->records >= 0 && clock_microseconds() < deadline;)
		handle_events(j, RECHECK_SECONDS);
	relay_detach(&j->relay);
}

static void
end_programs(struct janitor *j)
{
	int64_t since = clock_microseconds();

	for (bool reported = false;; handle_events(j, RECHECK_SECONDS)) {
		ledger_end_programs(&j->ledger, since, j->relay.stop == STOP_BY_FORCE);
		if (j->ledger.len == 0)
			break;
		/* A master that was told to end now does not wait for a package manager. */
		if (!reported && j->relay.stop == STOP_NOW &&
		    ledger_graced(&j->ledger) == j->ledger.len) {
			relay_finish(&j->relay, make_report(j, false));
			reported = true;
		}
	}
	take_signals(j);
}

static void
clean_up(struct janitor *j)
{
	const struct agent *agent = j->agent;
	const struct options *o = &agent->options;
	struct err e;

	if (ledger_remove_paths(&j->ledger, &e) < 0)
		add_error(j, str_printf(agent->arena, "the clean-up failed: %s", e.text));
	/* The journal then stays, for the watcher or the next run. */
	if (guardian_settle(&j->guardian, &e) < 0) {
		add_error(j, e.text);
		return;
	}
	if (j->orders->digest != NULL && !o->wipe &&
	    (!o->pre_flight || agent->shared->pre_flight_done))
		thin_dir_publish(agent->arena, agent->run_dir, j->orders->digest);
	if (thin_dir_leave(agent->arena, agent->run_dir, o->wipe, o->thin_dir != NULL, &e) < 0)
		add_error(j, str_printf(agent->arena, "the clean-up failed: %s", e.text));
	watcher_dismiss(&j->guardian.watcher);
}

/*
 * The shim has checked that the working directory is safe. Its path may since have come to mean
 * another user's directory, so only relative names are used.
 */
static int
claim_run_dir(struct janitor *j)
{
	const char *name = path_basename(j->agent->run_dir);
	mode_t inherited = umask(077);

	if (mkdir(name, 0700) == 0 || errno == EEXIST)
		j->run_dir = open(name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (j->run_dir >= 0) {
		flock(j->run_dir, LOCK_EX);
		j->agent->journal = sweep_open_journal(j->agent->arena, name);
	}
	umask(inherited);
	return j->run_dir >= 0 ? 0 : -1;
}

static int
prepare(struct janitor *j)
{
	static const int watched[] = { SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	void *shared = mmap(NULL, sizeof(*j->agent->shared), PROT_READ | PROT_WRITE,
	    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	sigset_t blocked;

	sigemptyset(&blocked);
	for (size_t i = 0; i < COUNT_OF(watched); i++)
		sigaddset(&blocked, watched[i]);
	sigprocmask(SIG_BLOCK, &blocked, &j->inherited_mask);
	j->signals = signalfd(-1, &blocked, SFD_CLOEXEC | SFD_NONBLOCK);
	j->agent->shared = shared;
	/* When its terminal goes, sudo kills the process group that it started. */
	setsid();
	if (shared == MAP_FAILED || j->signals < 0 || claim_run_dir(j) < 0)
		return -1;
	if (options_keep_undo(&j->agent->options))
		j->guardian.watcher = watcher_start(j->agent);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	return 0;
}

static bool
can_keep_undo(struct janitor *j)
{
	if (!options_keep_undo(&j->agent->options) ||
	    (j->guardian.watcher >= 0 && fs_is_dir("/proc/self/fd")))
		return true;
	add_error(j,
	    j->guardian.watcher < 0 ? "cannot start the process that would roll back" :
				      "--guard and --rollback need /proc on the host");
	return false;
}

bool
janitor_start(struct agent *agent, const struct janitor_orders *orders, int *status)
{
	struct arena *ar = agent->arena;
	struct janitor j = { .agent = agent,
		.orders = orders,
		.ledger = ledger_new(ar),
		.lock = run_lock_new(ar, &agent->options),
		.run_dir = -1,
		.records = -1,
		.child = -1,
		.errors = buf_new(ar) };

	j.guardian = (struct guardian){ .agent = agent,
		.relay = &j.relay,
		.lock = &j.lock,
		.turn = handle_events,
		.janitor = &j,
		.watcher = -1 };
	*status = JANITOR_NO_DIRECTORY;
	if (prepare(&j) < 0)
		return false;
	j.relay = relay_new(agent->options.liveness);
	j.relay.guard_timeout = agent->options.guard_timeout;
	if (orders->marker != NULL)
		stream_write(
		    &j.relay.master, str_of(str_printf(ar, "\n%s ready\n", orders->marker)));
	bool goes_ahead =
	    can_keep_undo(&j) && (agent->options.lock_late || await_lock(&j, agent->options.lock));

	/* The sweep may roll a run back, so the agent must not look at the host before that. */
	if (goes_ahead)
		sweep_all(agent, orders->temp_dirs,
		    (struct sweep_rollback){ guardian_recover, &j.guardian });
	if (goes_ahead && fork_agent(&j) == 0)
		return true;
	supervise(&j);
	*status = j.child < 0 && j.child_status == 0 ? 0 : JANITOR_CUT_SHORT;
	end_agent(&j);
	end_programs(&j);
	if (*status == 0)
		guardian_await_verdict(&j.guardian);
	clean_up(&j);
	if (j.guardian.is_unsettled)
		*status = JANITOR_CUT_SHORT;
	take_leave(&j, *status == 0);
	stream_free(&j.relay.master);
	return false;
}
