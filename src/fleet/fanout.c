#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/memo.h"
#include "base/proc.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/fanout.h"
#include "fleet/job.h"
#include "fleet/roster.h"
#include "wire/channel.h"

struct worker {
	const struct roster_host *host;
	pid_t pid;
	int results;
};

struct pool {
	const struct fanout *fanout;
	struct worker *workers;
	size_t active;
	struct pollfd *fds;
	int signals;
	int stopped_by;
};

/* A worker inherits the signal descriptor, and finds its own signals on it. */
_Noreturn static void
work(const struct pool *pool, const struct roster_host *host, int out, pid_t parent)
{
	struct channel to_parent = { .in = -1, .out = out };
	struct arena *ar = arena_new();
	struct err e;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
		_exit(1);
	for (size_t i = 0; i < pool->active; i++)
		close(pool->workers[i].results);
	log_set_subject(host->id);
	struct job_result result = job_run(ar, pool->fanout->job, host, pool->signals);
	int rc = channel_reply(
	    &to_parent, tuple_pair(ar, result.value, value_bool(result.succeeded)), &e);

	arena_free(ar);
	/* Not _exit(), so that the sanitizers get to look for leaks. */
	exit(rc < 0);
}

static void
report_lost(const struct pool *pool, const struct roster_host *host, const char *reason)
{
	struct arena *ar = arena_new();

	pool->fanout->report(pool->fanout->context, host, job_lost(ar, reason));
	arena_free(ar);
}

static void
start_worker(struct pool *pool, const struct roster_host *host)
{
	int ends[2] = { -1, -1 };
	pid_t parent = getpid();
	pid_t pid = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
	struct err e;

	if (pid == 0) {
		close(ends[0]);
		work(pool, host, ends[1], parent);
	}
	if (pid > 0) {
		pool->workers[pool->active++] = (struct worker){ host, pid, ends[0] };
	} else {
		err_format_sys(&e, "cannot start a worker");
		report_lost(pool, host, e.text);
		fd_close(&ends[0]);
	}
	fd_close(&ends[1]);
}

/* A worker writes only once its session is over, so this does not wait for any host. */
static void
retire_worker(struct pool *pool, size_t index)
{
	struct worker worker = pool->workers[index];
	struct channel from_worker = { .in = worker.results, .out = -1 };
	struct arena *ar = arena_new();
	struct message message;
	struct err e;
	int wait_status = 0;
	const struct value *pair = channel_expect(&from_worker, ar, &message, &e) < 0 ?
	    NULL :
	    channel_outcome(&from_worker, &message, &e);

	close(worker.results);
	waitpid(worker.pid, &wait_status, 0);
	pool->workers[index] = pool->workers[--pool->active];
	if (proc_status(wait_status) != 0)
		report_lost(pool, worker.host,
		    str_printf(ar, "this host's worker ended with %s",
			proc_describe(ar, proc_status(wait_status))));
	else if (pair == NULL)
		report_lost(pool, worker.host, e.text);
	else
		pool->fanout->report(pool->fanout->context, worker.host,
		    (struct job_result){ pair->items[0], value_truthy(pair->items[1]) });
	arena_free(ar);
}

/* The first signal lets each worker end its session, and so see the wipe done. A second does not.
 */
static void
take_signal(struct pool *pool)
{
	struct signalfd_siginfo received;

	if (read(pool->signals, &received, sizeof(received)) != sizeof(received))
		return;
	for (size_t i = 0; i < pool->active; i++)
		kill(pool->workers[i].pid, pool->stopped_by == 0 ? SIGTERM : SIGKILL);
	pool->stopped_by = (int)received.ssi_signo;
}

static void
wait_for_events(struct pool *pool)
{
	size_t count = pool->active;

	for (size_t i = 0; i < count; i++)
		pool->fds[i] = (struct pollfd){ pool->workers[i].results, POLLIN, 0 };
	pool->fds[count] = (struct pollfd){ pool->signals, POLLIN, 0 };
	poll(pool->fds, count + 1, -1);
	if (pool->fds[count].revents != 0)
		take_signal(pool);
	for (size_t i = count; i-- > 0;)
		if (pool->fds[i].revents != 0)
			retire_worker(pool, i);
}

static int
watch_signals(void)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGTERM };
	struct sigaction inherited;
	sigset_t set;

	sigemptyset(&set);
	/* One that is ignored, as under nohup, stays so. */
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		if (sigaction(numbers[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
			sigaddset(&set, numbers[i]);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return signalfd(-1, &set, SFD_CLOEXEC);
}

int
fanout_run(const struct fanout *fanout, struct err *e)
{
	size_t limit = MIN_OF(fanout->max_procs, fanout->roster.len);
	struct pool pool = { .fanout = fanout, .signals = watch_signals() };

	if (pool.signals < 0)
		return err_sys(e, "cannot watch for signals");
	struct arena *ar = arena_new();
	memo_share();
	pool.workers = arena_array(ar, limit, sizeof(*pool.workers));
	pool.fds = arena_array(ar, limit + 1, sizeof(*pool.fds));

	for (size_t next = 0; next < fanout->roster.len || pool.active > 0;) {
		if (next < fanout->roster.len && pool.stopped_by != 0)
			report_lost(&pool, &fanout->roster.hosts[next++],
			    "not started: the run was interrupted");
		else if (next < fanout->roster.len && pool.active < limit)
			start_worker(&pool, &fanout->roster.hosts[next++]);
		else
			wait_for_events(&pool);
	}
	close(pool.signals);
	arena_free(ar);
	return pool.stopped_by;
}
