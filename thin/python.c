#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/proc.h"
#include "base/process_table.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/environment.h"
#include "thin/gate.h"
#include "thin/master.h"
#include "thin/python.h"
#include "thin/python_process.h"
#include "thin/register.h"
#include "thin/state.h"
#include "wire/channel.h"
#include "wire/codec.h"
#include "wire/frame.h"

/* Whatever a wrapper or a sitecustomize prints comes before this. */
#define READY "\nthinctl\n"
#define SAID_MAX (4 * KIB)
#define EXIT_RECHECK_MILLISECONDS 500

/* One request, with all that Python asks meanwhile. */
struct exchange {
	struct task *task;
	const struct state *state;
	struct python_process *process;
	double seconds;
	int64_t deadline;
	struct buf said; /* the end of what has been printed */
};

void
python_describe(struct agent *agent, struct value *description)
{
	if (agent->python == NULL)
		agent->python = ARENA_NEW(agent->arena, struct agent_python);
	agent->python->description = value_copy(agent->arena, description);
}

const struct value *
python_description(const struct agent *agent)
{
	return agent->python != NULL ? agent->python->description : NULL;
}

static const char *
find_interpreter(struct task *t)
{
	const char *named = dict_text(python_description(t->agent), "interpreter");
	const char *found = python_process_find(t, named != NULL ? WORDS(named) : PYTHON_NAMES,
	    words_getenv(environment_current(t).items, "PATH"));

	return found != NULL ?
	    found :
	    err_null(t->err, "this host has no %s", named != NULL ? named : "Python 3");
}

bool
python_is_installed(struct task *t)
{
	return find_interpreter(t) != NULL;
}

/* Returns whether there may be more. */
static bool
read_prints(struct exchange *x)
{
	struct buf *said = &x->said;
	ssize_t got = read(x->process->proc.err, buf_room(said, 16 * KIB), 16 * KIB);
	struct str cut;
	struct str rest;

	if (got == 0)
		fd_close(&x->process->proc.err);
	buf_commit(said, (size_t)MAX_OF(got, 0));
	if (said->len > SAID_MAX) {
		/* Only whole lines stay, since half a secret would not be masked. */
		if (!str_cut(str_from(buf_str(said), said->len - SAID_MAX), "\n", &cut, &rest))
			rest = STR("");
		memmove(said->ptr, rest.ptr, rest.len);
		buf_truncate(said, rest.len);
	}
	return got > 0;
}

/* Ends the process, and sets an error with its traceback or whatever else it has printed last. */
static int
explain_loss(struct exchange *x, bool timed_out)
{
	struct task *t = x->task;
	struct proc *proc = &x->process->proc;
	int64_t deadline = clock_deadline(1);
	struct str line;
	int status;

	/* The shell that started it may still be its parent. */
	if (timed_out)
		process_tree_signal(&(struct process_tree){ { proc->pid }, 1 }, SIGUSR1);
	while (clock_microseconds() < deadline) {
		bool has_exited = proc_has_exited(proc->pid, &status);

		if (read_prints(x))
			continue;
		if (has_exited)
			break;
		clock_sleep(0.001);
	}
	status = python_process_end(t, x->process, 0);
	if (timed_out)
		err_format(t->err, "Python was stopped after %g seconds", x->seconds);
	else
		err_format(t->err, "Python ended with %s", proc_describe(t->arena, status));
	for (struct str rest = buf_str(&x->said); str_next_line(&rest, &line);)
		if (line.len > 0 && !str_starts(line, "  File \"thinctl:/") &&
		    !str_starts(line, "  File \"<"))
			err_append(t->err, "\n%.*s", STR_ARG(line));
	return -1;
}

/* Reads exactly `size` more bytes into `into`. */
static int
read_more(struct exchange *x, struct buf *into, size_t size)
{
	const struct proc *proc = &x->process->proc;
	int status;

	while (size > 0) {
		struct pollfd pipes[] = { { proc->out, POLLIN, 0 }, { proc->err, POLLIN, 0 } };

		if (clock_microseconds() >= x->deadline)
			return explain_loss(x, true);
		/* A fork of it may hold the pipes open. */
		if (poll(pipes, COUNT_OF(pipes), EXIT_RECHECK_MILLISECONDS) <= 0 &&
		    proc_has_exited(proc->pid, &status))
			return explain_loss(x, false);
		if (pipes[1].revents != 0)
			read_prints(x);
		if (pipes[0].revents == 0)
			continue;
		ssize_t got = read(proc->out, buf_room(into, size), size);

		if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
			return explain_loss(x, false);
		buf_commit(into, (size_t)MAX_OF(got, 0));
		size -= (size_t)MAX_OF(got, 0);
	}
	return 0;
}

static int
receive(struct exchange *x, struct arena *ar, struct message *message)
{
	struct task *t = x->task;
	struct buf bytes = buf_new(ar);
	struct frame_header header;

	if (read_more(x, &bytes, FRAME_HEADER_SIZE) == 0 &&
	    frame_read_header(bytes.ptr, &header, t->err) == 0 &&
	    read_more(x, &bytes, header.size) == 0 &&
	    frame_read_body(ar, header, bytes.ptr + FRAME_HEADER_SIZE, message, t->err) == 0)
		return 0;
	python_process_end(t, x->process, 0);
	return -1;
}

/* Returns 1 if Python has asked and been answered, 0 with the request's `outcome`, or -1. */
static int
take_turn(struct exchange *x, struct task *brief, struct value **outcome)
{
	struct channel channel = { .in = -1, .out = x->process->proc.in };
	pid_t pid = x->process->proc.pid;
	struct message message;

	if (receive(x, brief->arena, &message) < 0)
		return -1;
	if (message.type != MESSAGE_ASK) {
		*outcome = message_outcome(&message, brief->err);
		return *outcome != NULL ? 0 : -1;
	}
	const struct value *answer = python_answer(brief, x->state, message.body);

	/* The answer may have needed Python in its turn. */
	if (x->process->owner != getpid() || x->process->proc.pid != pid)
		return answer == NULL ? -1 : err_set(brief->err, "Python ended in a nested call");
	return channel_reply(&channel, answer, brief->err) < 0 ? explain_loss(x, false) : 1;
}

/* What has changed in the agent since Python started. dunders.py reads it. */
static struct value *
circumstances(const struct exchange *x)
{
	struct task *t = x->task;
	const struct agent *agent = t->agent;
	struct value *now = dict_new(t->arena);
	struct buf environment = buf_new(t->arena);
	mode_t mask = umask(0);

	umask(mask);
	for (const char **entry = environment_current(t).items; *entry != NULL; entry++)
		buf_add(&environment, (struct str){ *entry, strlen(*entry) + 1 });
	dict_set(now, "environment", value_bytes(t->arena, buf_str(&environment)));
	dict_set_int(now, "umask", mask);
	dict_set_text(now, "id", agent->options.id);
	dict_set_bool(now, "test", x->state != NULL ? x->state->test : agent->options.test);
	dict_set_bool(now, "detached", agent->is_detached);
	dict_set_int(now, "facts", agent->facts_version);
	dict_set_int(now, "changes", agent->python->changes);
	dict_set_int(now, "reloads", agent->python->reloads);
	return now;
}

static struct value *
converse(struct exchange *x, const char *what, struct value *keywords)
{
	struct task *t = x->task;
	struct channel channel = { .in = -1, .out = x->process->proc.in };
	struct value *request = dict_new(t->arena);
	struct value *outcome = NULL;

	dict_set_text(request, "do", what);
	dict_set(request, "with", keywords);
	dict_set(request, "under", circumstances(x));
	if (channel_send(&channel, MESSAGE_CALL, request, t->err) < 0) {
		if (channel.broken)
			explain_loss(x, false);
		return NULL;
	}
	for (int more = 1; more > 0;) {
		struct task brief = *t;

		/* Python has had its turn, and may have changed anything. */
		gate_forget(t);
		brief.arena = arena_new();
		more = take_turn(x, &brief, &outcome);
		outcome = more == 0 ? value_copy(t->arena, outcome) : NULL;
		arena_free(brief.arena);
	}
	gate_forget(t);
	return outcome;
}

static int
start(struct exchange *x, struct str runtime, const char *interpreter)
{
	struct task *t = x->task;
	struct proc_spec spec = { .env = environment_current(t).items };
	struct buf greeting = buf_new(t->arena);

	if (python_process_start(
		t, x->process, spec, str_printf(t->arena, "exec %s", interpreter), runtime.len) < 0)
		return -1;
	if (fd_write(x->process->proc.in, runtime) < 0)
		return explain_loss(x, false);
	while (!str_ends(buf_str(&greeting), READY))
		if (read_more(x, &greeting, 1) < 0)
			return -1;
	return 0;
}

static struct exchange
exchange_new(struct task *t, const struct state *state, double seconds)
{
	return (struct exchange){ t, state, &t->agent->python->process, seconds,
		clock_deadline(seconds), buf_new(t->arena) };
}

/* Starts the interpreter unless it runs, and sends it the tree's files unless it has them. */
static int
prepare(struct task *t)
{
	struct agent_python *python = t->agent->python;
	bool is_running = python_process_is_running(t, &python->process);

	if (is_running && python->received == python->description)
		return 0;
	struct exchange x = exchange_new(t, NULL, PYTHON_START_SECONDS);
	struct master_file files[] = { master_file_of(dict_get(python->description, "runtime")),
		master_file_of(dict_get(python->description, "tree")) };
	const char *interpreter = find_interpreter(t);
	struct buf runtime = buf_new(t->arena);
	struct buf tree = buf_new(t->arena);

	if (interpreter == NULL || master_prefetch(t, files, COUNT_OF(files)) < 0 ||
	    master_fetch(t, &files[0], sink_to_buf(&runtime)) < 0 ||
	    master_fetch(t, &files[1], sink_to_buf(&tree)) < 0 ||
	    (!is_running && start(&x, buf_str(&runtime), interpreter) < 0))
		return -1;
	struct value *keywords = codec_decode(t->arena, buf_str(&tree), t->err);

	if (keywords == NULL || converse(&x, "loader.receive", keywords) == NULL)
		return -1;
	python->received = python->description;
	return 0;
}

static struct value *
request(struct task *t, const struct state *state, const char *what, struct value *keywords)
{
	const struct value *seconds = dict_get(python_description(t->agent), "timeout");

	if (!value_is_number(seconds))
		return err_null(t->err, "the master has not described any Python");
	if (prepare(t) < 0)
		return NULL;
	struct exchange x = exchange_new(t, state, value_as_float(seconds));

	return converse(&x, what, keywords);
}

struct value *
python_request(struct task *t, const char *what, struct value *keywords)
{
	return request(t, NULL, what, keywords);
}

struct value *
python_request_for(struct state *st, const char *what, struct value *keywords)
{
	return request(st->task, st, what, keywords);
}

struct value *
python_provides(struct task *t, const char *kind, const char *name, bool anywhere)
{
	struct value *keywords = dict_new(t->arena);

	dict_set_text(keywords, "kind", kind);
	dict_set_text(keywords, "name", name);
	dict_set_bool(keywords, "anywhere", anywhere);
	struct value *found = python_request(t, "loader.provides", keywords);

	return found != NULL ? found : err_null_wrap(t->err, "%s needs Python", name);
}

void
python_finish(struct agent *agent)
{
	struct task t = { .agent = agent };
	int64_t deadline = clock_deadline(1);
	int status;

	if (agent->python == NULL || agent->python->process.owner != getpid())
		return;
	struct python_process *process = &agent->python->process;

	fd_close(&process->proc.in);
	while (!proc_has_exited(process->proc.pid, &status)) {
		if (clock_microseconds() >= deadline) {
			python_process_end(&t, process, 0);
			return;
		}
		clock_sleep(0.0002);
	}
	janitor_forget_program(agent, process->proc.pid);
	proc_finish(&process->proc);
	process->owner = 0;
}
