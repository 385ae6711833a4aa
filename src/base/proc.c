#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/process_table.h"
#include "base/pulse.h"
#include "base/str.h"
#include "base/words.h"

#define FALLBACK_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define READ_SIZE (64 * KIB)
/* How often to check whether the child has exited, on kernels without pidfd_open(). */
#define EXIT_POLL_MS 5

enum step {
	STEP_STREAMS,
	STEP_IDENTITY,
	STEP_CWD,
	STEP_EXEC,
};

/* What a child reports to its parent if it fails before or in execve(). */
struct start_failure {
	enum step step;
	int sys;
};

static bool
is_program(const char *path)
{
	return fs_is_file(path) && access(path, X_OK) == 0;
}

const char *
proc_which(struct arena *ar, const char *name, const char *search_path)
{
	struct str dir;

	if (strchr(name, '/') != NULL)
		return is_program(name) ? name : NULL;
	if (search_path == NULL)
		search_path = getenv("PATH");
	struct str rest = str_of(search_path == NULL ? FALLBACK_PATH : search_path);
	while (str_next_field(&rest, ":", &dir)) {
		const char *path = path_join(ar, str_dup(ar, dir), name);

		if (dir.len > 0 && is_program(path))
			return path;
	}
	return NULL;
}

static int
connect_streams(const struct proc_spec *spec, int in, int out, int err)
{
	if (spec->discard_output)
		out = open("/dev/null", O_WRONLY | O_CLOEXEC);
	if (spec->discard_output || spec->merge_stderr)
		err = out;
	if (out < 0 || dup2(in, STDIN_FILENO) < 0 || dup2(out, STDOUT_FILENO) < 0)
		return -1;
	return dup2(err, STDERR_FILENO);
}

static int
assume(const struct proc_identity *who)
{
	if (who->uid == geteuid() && who->uid != 0 && who->gid == getegid())
		return 0;
	if (setgroups(who->group_count, who->groups) < 0 || setgid(who->gid) < 0)
		return -1;
	return setuid(who->uid);
}

/* Returns only on failure, with the step that failed. */
static enum step
become_program(const struct proc_spec *spec, const char *program, int pipes[][2], pid_t parent)
{
	sigset_t none;

	setsid();
	if (spec->announce != NULL)
		spec->announce(spec->announce_context,
		    &(struct proc){ getpid(), pipes[0][1], pipes[1][0], pipes[2][0] });
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);

	if (connect_streams(spec, pipes[0][0], pipes[1][1], pipes[2][1]) < 0)
		return STEP_STREAMS;
	/*
	 * Try chdir() before changing the user and, if that fails, again afterwards. Root can enter
	 * directories that the user cannot, but on NFS it may be the other way round.
	 */
	bool entered = spec->cwd == NULL || chdir(spec->cwd) == 0;
	if (spec->identity != NULL && assume(spec->identity) < 0)
		return STEP_IDENTITY;
	if (spec->die_with_parent && (prctl(PR_SET_PDEATHSIG, SIGTERM) < 0 || getppid() != parent))
		return STEP_EXEC;
	if (!entered && chdir(spec->cwd) < 0)
		return STEP_CWD;
	if (spec->umask != NULL)
		umask(*spec->umask);
	execve(program, (char *const *)spec->argv,
	    spec->env != NULL ? (char *const *)spec->env : environ);
	return STEP_EXEC;
}

_Noreturn static void
run_child(const struct proc_spec *spec, const char *program, int pipes[][2], pid_t parent)
{
	struct start_failure failure = { .step = become_program(spec, program, pipes, parent) };

	failure.sys = errno;
	fd_write(pipes[3][1], (struct str){ (const char *)&failure, sizeof(failure) });
	_exit(127);
}

/*
 * fork() takes time in proportion to the memory in use, so a run's time would grow with the square
 * of its number of states. vfork() is safe here: no signal has a handler, and the child allocates
 * nothing. A child that changes to another user must not share our memory, so it uses fork().
 */
static pid_t
spawn(const struct proc_spec *spec, const char *program, int pipes[][2])
{
	pid_t parent = getpid();
	/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	pid_t pid = spec->identity == NULL ? vfork() : fork();

	if (pid == 0)
		run_child(spec, program, pipes, parent);
	/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	return pid;
}

static int
report_failure(const struct proc_spec *spec, struct start_failure failure, struct err *e)
{
	errno = failure.sys;
	if (failure.step == STEP_CWD)
		return err_sys(e, "cannot enter the directory %s", spec->cwd);
	if (failure.step == STEP_IDENTITY && spec->identity != NULL)
		return err_sys(e, "cannot become user %u", (unsigned)spec->identity->uid);
	return err_sys(e, "cannot run %s", spec->argv[0]);
}

static int
take_end(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

static void
feed_some(int *fd, struct str *input)
{
	ssize_t written = input->len == 0 ? 0 : write(*fd, input->ptr, input->len);

	if (written > 0)
		*input = str_from(*input, (size_t)written);
	if (input->len == 0 || (written < 0 && errno != EAGAIN && errno != EINTR))
		fd_close(fd);
}

/*
 * Writes as much of the input as fits into the pipe before the program starts. If the parent died
 * while writing it later, a program such as crontab would take the partial input for all of it.
 */
static void
prepare_ends(int pipes[][2], struct str *input)
{
	fcntl(pipes[0][1], F_SETFL, O_NONBLOCK);
	fcntl(pipes[1][0], F_SETFL, O_NONBLOCK);
	fcntl(pipes[2][0], F_SETFL, O_NONBLOCK);
	if (input->len > READ_SIZE)
		fcntl(pipes[0][1], F_SETPIPE_SZ, (int)MIN_OF(input->len, MIB));
	if (input->len > 0)
		feed_some(&pipes[0][1], input);
}

static int
start_program(const struct proc_spec *spec, const char *program, struct str *input, struct proc *p,
    struct err *e)
{
	/* The three standard streams, and a pipe that a successful exec closes. */
	int pipes[4][2] = { { -1, -1 }, { -1, -1 }, { -1, -1 }, { -1, -1 } };
	struct start_failure failure;
	ssize_t got;
	int rc = -1;

	for (size_t i = 0; i < COUNT_OF(pipes); i++) {
		if (pipe2(pipes[i], O_CLOEXEC) < 0) {
			err_format_sys(e, "cannot run %s", spec->argv[0]);
			goto out;
		}
	}
	prepare_ends(pipes, input);
	if ((p->pid = spawn(spec, program, pipes)) < 0) {
		err_format_sys(e, "cannot run %s", spec->argv[0]);
		goto out;
	}
	fd_close(&pipes[3][1]);
	do
		got = read(pipes[3][0], &failure, sizeof(failure));
	while (got < 0 && errno == EINTR);
	if (got == sizeof(failure)) {
		proc_finish(p);
		report_failure(spec, failure, e);
		goto out;
	}
	p->in = take_end(&pipes[0][1]);
	p->out = take_end(&pipes[1][0]);
	p->err = take_end(&pipes[2][0]);
	rc = 0;
out:
	for (size_t i = 0; i < COUNT_OF(pipes); i++) {
		fd_close(&pipes[i][0]);
		fd_close(&pipes[i][1]);
	}
	return rc;
}

static int
start_with_input(const struct proc_spec *spec, struct str *input, struct proc *p, struct err *e)
{
	struct arena *ar = arena_new();
	const char *program = spec->argv[0];
	int rc;

	*p = (struct proc){ .pid = -1, .in = -1, .out = -1, .err = -1 };
	if (strchr(program, '/') == NULL)
		program = proc_which(
		    ar, program, spec->env == NULL ? NULL : words_getenv(spec->env, "PATH"));
	if (program == NULL)
		rc = report_failure(spec, (struct start_failure){ STEP_EXEC, ENOENT }, e);
	else
		rc = start_program(spec, program, input, p, e);
	arena_free(ar);
	return rc;
}

int
proc_start(const struct proc_spec *spec, struct proc *p, struct err *e)
{
	return start_with_input(spec, &STR(""), p, e);
}

int
proc_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? -WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int
proc_finish(struct proc *p)
{
	int wait_status = 0;

	fd_close(&p->in);
	fd_close(&p->out);
	fd_close(&p->err);
	while (waitpid(p->pid, &wait_status, 0) < 0)
		if (errno != EINTR)
			log_fatal("cannot wait for process %d: %s", (int)p->pid, strerror(errno));
	return proc_status(wait_status);
}

const char *
proc_describe(struct arena *ar, int status)
{
	if (status < 0)
		return str_printf(ar, "signal %d (%s)", -status, strsignal(-status));
	return str_printf(ar, "exit status %d", status);
}

/* One of the child's two outputs, while it is being read. */
struct capture {
	int *fd;
	struct buf kept;
	const struct sink *sink;
	bool truncated;
	const struct proc_spec *spec;
	const struct proc *proc;
};

static void
show_to_watcher(const struct capture *c, struct str piece)
{
	if (c->spec->watch != NULL)
		c->spec->watch(c->spec->watch_context, c->proc->pid, c->fd == &c->proc->err, piece);
}

/* Returns how many bytes it read. */
static ssize_t
capture_some(struct capture *c, struct err *e)
{
	char piece[READ_SIZE];
	ssize_t got = *c->fd < 0 ? 0 : read(*c->fd, piece, sizeof(piece));

	if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
		fd_close(c->fd);
	if (got <= 0)
		return 0;
	struct str s = { piece, (size_t)got };

	show_to_watcher(c, s);
	if (c->sink != NULL)
		return c->sink->write(c->sink->context, s, e) < 0 ? -1 : got;
	c->truncated |= s.len > PROC_OUTPUT_MAX - c->kept.len;
	buf_add(&c->kept, str_slice(s, 0, PROC_OUTPUT_MAX - c->kept.len));
	return got;
}

/* Reads what the pipe holds now and no more, since a daemon may write to it for ever. */
static int
capture_rest(struct capture *c, struct err *e)
{
	int waiting = 0;

	if (*c->fd >= 0)
		ioctl(*c->fd, FIONREAD, &waiting);
	while (waiting > 0) {
		ssize_t got = capture_some(c, e);

		if (got <= 0)
			return (int)got;
		waiting -= (int)got;
	}
	return 0;
}

bool
proc_has_exited(pid_t pid, int *status)
{
	siginfo_t info = { 0 };

	if (waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid != pid)
		return false;
	*status = info.si_code == CLD_EXITED ? info.si_status : -info.si_status;
	return true;
}

int
proc_run(struct arena *ar, const struct proc_spec *spec, struct proc_result *result, struct err *e)
{
	struct proc p;
	struct capture out = { &p.out, buf_new(ar), spec->output, .spec = spec, .proc = &p };
	struct capture err = { &p.err, buf_new(ar), .spec = spec, .proc = &p };
	struct str input = spec->input;
	int64_t deadline = clock_deadline(spec->timeout);
	int rc = 0;

	*result = (struct proc_result){ .pid = -1, .out = STR(""), .err = STR("") };
	if (start_with_input(spec, &input, &p, e) < 0)
		return -1;
	int exit_fd = (int)syscall(SYS_pidfd_open, p.pid, 0);

	while (rc == 0 && !result->timed_out && !proc_has_exited(p.pid, &result->status)) {
		if (p.in >= 0)
			feed_some(&p.in, &input);
		struct pollfd fds[] = { { p.out, POLLIN, 0 }, { p.err, POLLIN, 0 },
			{ p.in, POLLOUT, 0 }, { exit_fd, POLLIN, 0 } };

		poll(fds, COUNT_OF(fds),
		    exit_fd < 0 ? EXIT_POLL_MS : pulse_timeout(clock_poll_timeout(deadline)));
		if ((fds[0].revents != 0 && capture_some(&out, e) < 0) ||
		    (fds[1].revents != 0 && capture_some(&err, e) < 0) || pulse(e) < 0)
			rc = -1;
		result->timed_out = clock_microseconds() >= deadline;
	}
	if (rc < 0 || result->timed_out) {
		process_tree_signal(&(struct process_tree){ { p.pid }, 1 }, SIGKILL);
		kill(-p.pid, SIGKILL);
	}
	if (rc == 0 && (capture_rest(&out, e) < 0 || capture_rest(&err, e) < 0))
		rc = -1;
	show_to_watcher(&out, STR(""));
	show_to_watcher(&err, STR(""));
	fd_close(&exit_fd);
	result->pid = p.pid;
	result->status = proc_finish(&p);
	result->truncated = out.truncated || err.truncated;
	result->out = buf_str(&out.kept);
	result->err = buf_str(&err.kept);
	return rc;
}

void
proc_share_mutex(pthread_mutex_t *mutex)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
	pthread_mutex_init(mutex, &attributes);
	pthread_mutexattr_destroy(&attributes);
}
