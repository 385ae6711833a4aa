#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/proc.h"
#include "base/pulse.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/fanout.h"
#include "fleet/interrupt.h"
#include "fleet/job.h"
#include "fleet/roster.h"
#include "fleet/worker.h"
#include "wire/frame.h"
#include "wire/stream.h"

struct slot {
	const struct roster_host *host;
	pid_t pid;
	int socket;
	struct stream stream;
	struct arena *arena; /* of the result */
	struct value *result;
	bool wants_pin;
};

enum pin_state {
	PIN_UNTRIED,
	PIN_ON_TRIAL,
	PIN_RIGHT,
	PIN_WRONG,
};

struct pool {
	const struct fanout *fanout;
	struct slot *slots;
	size_t active;
	struct pollfd *fds;
	enum stop ordered;
	enum pin_state pin;
	pid_t pin_holder;
};

/* It keeps the parent's signals blocked, and ends when its socket does. */
_Noreturn static void
work(const struct pool *pool, const struct roster_host *host, int socket)
{
	struct arena *ar = arena_new();
	struct value *report = dict_new(ar);
	struct worker worker;
	struct err e;

	/* Ctrl-Z must not stop the heartbeats. */
	setpgid(0, 0);
	close(pool->fanout->interrupt->fd);
	for (size_t i = 0; i < pool->active; i++)
		close(pool->slots[i].socket);
	worker_begin(&worker, ar, socket);
	log_set_subject(host->id);
	struct job_result result = job_run(ar, &worker, pool->fanout->job, host);

	dict_set(report, "value", result.value);
	dict_set_int(report, "outcome", result.outcome);
	dict_set_bool(report, "changed", result.changed);
	if (worker_tell(&worker, MESSAGE_RETURN, report, &e) < 0) {
		dict_set_text(report, "value", e.text);
		dict_set_int(report, "outcome", MAX_OF(result.outcome, HOST_FAILED));
		worker_tell(&worker, MESSAGE_RETURN, report, &e);
	}
	worker_finish(&worker);
	arena_free(ar);
	/* Not _exit(), so that the sanitizers get to look for leaks. */
	exit(0);
}

static void
report_failure(const struct pool *pool, const struct roster_host *host, enum host_outcome outcome,
    const char *reason)
{
	const struct audience *audience = &pool->fanout->audience;
	struct arena *ar = arena_new();

	audience->finished(audience->context, host, job_failure(ar, outcome, reason));
	arena_free(ar);
}

static void
start_worker(struct pool *pool, const struct roster_host *host)
{
	const struct audience *audience = &pool->fanout->audience;
	int ends[2] = { -1, -1 };
	pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
	struct err e;

	if (pid == 0) {
		close(ends[0]);
		work(pool, host, ends[1]);
	}
	if (pid < 0) {
		err_format_sys(&e, "cannot start a worker");
		fd_close(&ends[0]);
	}
	fd_close(&ends[1]);
	if (pid < 0) {
		report_failure(pool, host, HOST_UNREACHABLE, e.text);
		return;
	}
	pool->slots[pool->active++] = (struct slot){
		.host = host, .pid = pid, .socket = ends[0], .stream = stream_new(ends[0], ends[0])
	};
	audience->started(audience->context, host);
}

static void
reply(struct slot *slot, const char *answer, const char *error)
{
	struct arena *ar = arena_new();
	struct value *body = dict_new(ar);
	struct err ignored;

	dict_set_text(body, "answer", answer);
	dict_set_text(body, "error", answer == NULL ? error : NULL);
	stream_send(&slot->stream, MESSAGE_RETURN, body, &ignored);
	arena_free(ar);
}

static void
hand_out_pin(struct pool *pool)
{
	for (size_t i = 0; i < pool->active && pool->pin != PIN_ON_TRIAL; i++) {
		struct slot *slot = &pool->slots[i];

		if (!slot->wants_pin)
			continue;
		slot->wants_pin = false;
		reply(slot, pool->pin == PIN_WRONG ? NULL : "",
		    "the token has refused the PIN, which is not tried again");
		if (pool->pin == PIN_UNTRIED) {
			pool->pin = PIN_ON_TRIAL;
			pool->pin_holder = slot->pid;
		}
	}
}

static void
take_question(struct pool *pool, struct slot *slot, const struct value *question)
{
	const struct audience *audience = &pool->fanout->audience;
	const struct value *pin = dict_get(question, "pin");
	struct err e;

	if (pin == NULL)
		reply(slot, audience->ask(audience->context, slot->host, question, &e), e.text);
	else if (value_is_text(pin, "wanted"))
		slot->wants_pin = true;
	else if (value_is_text(pin, "wrong"))
		pool->pin = PIN_WRONG;
	else if (pool->pin == PIN_ON_TRIAL)
		pool->pin = value_is_text(pin, "right") ? PIN_RIGHT : PIN_UNTRIED;
}

static void
hear_worker(struct pool *pool, struct slot *slot)
{
	const struct audience *audience = &pool->fanout->audience;
	struct message message;
	struct err e;

	for (int got = 1; got > 0 && slot->result == NULL;) {
		arena_free(slot->arena);
		slot->arena = arena_new();
		if ((got = stream_receive(&slot->stream, slot->arena, &message, &e)) < 0)
			message = (struct message){ MESSAGE_RETURN, dict_new(slot->arena) };
		else if (got == 0)
			break;
		if (got < 0)
			dict_set_text(message.body, "value", e.text);
		if (message.type == MESSAGE_NOTE)
			log_pass_on(message.body->str);
		else if (message.type == MESSAGE_STATE)
			audience->progressed(audience->context, slot->host, message.body);
		else if (message.type == MESSAGE_ASK)
			take_question(pool, slot, message.body);
		else
			slot->result = message.body;
	}
}

static void
retire_worker(struct pool *pool, size_t index)
{
	const struct audience *audience = &pool->fanout->audience;
	struct slot slot = pool->slots[index];
	int wait_status = 0;

	pool->slots[index] = pool->slots[--pool->active];
	stream_free(&slot.stream);
	close(slot.socket);
	waitpid(slot.pid, &wait_status, 0);
	if (pool->pin == PIN_ON_TRIAL && pool->pin_holder == slot.pid)
		pool->pin = PIN_UNTRIED;
	if (slot.result == NULL || proc_status(wait_status) != 0)
		report_failure(pool, slot.host, HOST_LOST,
		    str_printf(slot.arena, "this host's worker ended with %s",
			proc_describe(slot.arena, proc_status(wait_status))));
	else
		audience->finished(audience->context, slot.host,
		    (struct job_result){ dict_get(slot.result, "value"),
			(enum host_outcome)dict_int(slot.result, "outcome", HOST_FAILED),
			value_truthy(dict_get(slot.result, "changed")) });
	arena_free(slot.arena);
}

/* Also the pulse, so that a reader who stalls the output cannot hold a signal up. */
static int
pass_on_interrupt(void *context, struct err *e)
{
	struct pool *pool = context;
	struct interrupt *interrupt = pool->fanout->interrupt;

	if (interrupt_poll(interrupt) > pool->ordered) {
		struct arena *ar = arena_new();
		struct value *order = dict_new(ar);

		pool->ordered = interrupt->stop;
		dict_set_int(order, "how", interrupt->stop);
		dict_set_text(order, "reason", interrupt->reason);
		for (size_t i = 0; i < pool->active; i++)
			stream_send(&pool->slots[i].stream, MESSAGE_STOP, order, e);
		arena_free(ar);
	}
	return interrupt_is_overdue(interrupt) ? err_set(e, "%s", interrupt->reason) : 0;
}

static void
wait_for_events(struct pool *pool, int64_t deadline)
{
	const struct fanout *fanout = pool->fanout;
	size_t count = pool->active;
	int64_t wanted = fanout->audience.idle(fanout->audience.context);

	for (size_t i = 0; i < count; i++)
		stream_watch(&pool->slots[i].stream, pool->fds + i * STREAM_FDS);
	pool->fds[count * STREAM_FDS] = (struct pollfd){ fanout->interrupt->fd, POLLIN, 0 };
	deadline = MIN_OF(deadline, MIN_OF(wanted, interrupt_due(fanout->interrupt)));
	poll(pool->fds, count * STREAM_FDS + 1, clock_poll_timeout(deadline));
	for (size_t i = count; i-- > 0;) {
		struct slot *slot = &pool->slots[i];

		stream_pump(&slot->stream, pool->fds + i * STREAM_FDS);
		if (pool->fds[i * STREAM_FDS].revents != 0)
			hear_worker(pool, slot);
		if (slot->stream.ended)
			retire_worker(pool, i);
	}
	hand_out_pin(pool);
}

static void
heed_interrupt(struct pool *pool)
{
	bool was_calm = pool->ordered == STOP_NONE;
	struct err ignored;

	if (pass_on_interrupt(pool, &ignored) < 0)
		for (size_t i = 0; i < pool->active; i++)
			kill(pool->slots[i].pid, SIGKILL);
	if (was_calm && pool->ordered == STOP_GENTLY && pool->active > 0)
		log_warning("letting the running states finish; Ctrl-C again ends them now");
}

void
fanout_run(const struct fanout *fanout)
{
	size_t limit = MIN_OF(fanout->max_procs, fanout->roster.len);
	struct arena *ar = arena_new();
	struct pool pool = { .fanout = fanout,
		.slots = arena_array(ar, limit, sizeof(*pool.slots)),
		.fds = arena_array(ar, limit * STREAM_FDS + 1, sizeof(*pool.fds)) };

	pulse_set(pass_on_interrupt, &pool);
	for (size_t next = 0; next < fanout->roster.len || pool.active > 0;) {
		heed_interrupt(&pool);
		if (next < fanout->roster.len && pool.ordered != STOP_NONE)
			report_failure(&pool, &fanout->roster.hosts[next++], HOST_SKIPPED,
			    str_printf(ar, "not started: %s", fanout->interrupt->reason));
		else if (next < fanout->roster.len && pool.active < limit)
			start_worker(&pool, &fanout->roster.hosts[next++]);
		else
			wait_for_events(&pool, CLOCK_NEVER);
	}
	pulse_set(NULL, NULL);
	arena_free(ar);
}
