#include <poll.h>
#include <stdlib.h>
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
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/pool/fleet.h"
#include "fleet/pool/interrupt.h"
#include "fleet/pool/pool.h"
#include "fleet/session/worker.h"
#include "wire/frame.h"
#include "wire/stream.h"

static void
send_result(struct worker *w, struct job_result result)
{
	struct value *report = dict_new(w->arena);
	struct err e;

	dict_set(report, "value", result.value);
	dict_set_int(report, "outcome", result.outcome);
	dict_set_bool(report, "changed", result.changed);
	if (result.masked != NULL)
		dict_set(report, "masked", result.masked);
	if (worker_tell(w, MESSAGE_RETURN, report, &e) == 0)
		return;
	dict_set_text(report, "value", e.text);
	dict_take(report, "masked");
	dict_set_int(report, "outcome", MAX_OF(result.outcome, HOST_FAILED));
	worker_tell(w, MESSAGE_RETURN, report, &e);
}

/* It keeps the parent's signals blocked, and ends when its socket does. */
_Noreturn static void
work(
    const struct pool *pool, const struct roster_host *host, const struct value *survey, int socket)
{
	struct job job = *pool->fanout->job;
	struct arena *ar = arena_new();
	struct worker worker;

	/* Ctrl-Z must not stop the heartbeats. */
	setpgid(0, 0);
	close(pool->fanout->interrupt->fd);
	for (size_t i = 0; i < pool->active; i++)
		close(pool->slots[i].socket);
	if (survey != NULL)
		job_make_survey(&job, survey);
	worker_begin(&worker, ar, socket);
	log_set_subject(host->id);
	send_result(&worker, job_run(ar, &worker, &job, host));
	worker_finish(&worker);
	arena_free(ar);
	/* Not _exit(), so that the sanitizers get to look for leaks. */
	exit(0);
}

void
pool_finish(struct pool *pool, const struct roster_host *host, const struct value *survey,
    struct job_result result)
{
	const struct audience *audience = &pool->fanout->audience;

	if (survey != NULL) {
		questions_note_survey(pool, survey, result);
		return;
	}
	pool->failures += result.outcome >= HOST_FAILED && result.outcome < HOST_SKIPPED;
	audience->finished(audience->context, host, result);
}

void
pool_fail(struct pool *pool, const struct roster_host *host, const struct value *survey,
    enum host_outcome outcome, const char *reason)
{
	struct arena *ar = arena_new();

	pool_finish(pool, host, survey, job_failure(ar, outcome, reason));
	arena_free(ar);
}

void
pool_start(struct pool *pool, const struct roster_host *host, const struct value *survey)
{
	const struct audience *audience = &pool->fanout->audience;
	int ends[2] = { -1, -1 };
	pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
	struct err e;

	if (pid == 0) {
		close(ends[0]);
		work(pool, host, survey, ends[1]);
	}
	if (pid < 0) {
		err_format_sys(&e, "cannot start a worker");
		fd_close(&ends[0]);
	}
	fd_close(&ends[1]);
	if (pid < 0) {
		pool_fail(pool, host, survey, HOST_UNREACHABLE, e.text);
		return;
	}
	pool->slots[pool->active++] = (struct slot){ .host = host,
		.survey = survey,
		.pid = pid,
		.socket = ends[0],
		.stream = stream_new(ends[0], ends[0]) };
	pool->surveying += survey != NULL;
	if (survey == NULL)
		audience->started(audience->context, host);
}

static void
hear_worker(struct pool *pool, struct slot *slot)
{
	const struct audience *audience = &pool->fanout->audience;
	struct message message;
	struct err e;

	while (slot->result == NULL) {
		arena_free(slot->arena);
		slot->arena = arena_new();
		int got = stream_receive(&slot->stream, slot->arena, &message, &e);

		if (got == 0)
			return;
		if (got < 0) {
			slot->result = dict_new(slot->arena);
			dict_set_text(slot->result, "value", e.text);
			shutdown(slot->socket, SHUT_RDWR);
		} else if (message.type == MESSAGE_NOTE) {
			log_pass_on(message.body->str);
		} else if (message.type == MESSAGE_STATE) {
			audience->progressed(audience->context, slot->host, message.body);
		} else if (message.type == MESSAGE_ASK) {
			questions_take(pool, slot, message.body);
		} else {
			slot->result = message.body;
		}
	}
}

static void
retire_worker(struct pool *pool, size_t index)
{
	struct slot slot = pool->slots[index];
	int wait_status = 0;

	pool->slots[index] = pool->slots[--pool->active];
	pool->surveying -= slot.survey != NULL;
	stream_free(&slot.stream);
	close(slot.socket);
	waitpid(slot.pid, &wait_status, 0);
	questions_release(pool, slot.pid);
	if (slot.result == NULL || proc_status(wait_status) != 0)
		pool_fail(pool, slot.host, slot.survey, HOST_LOST,
		    str_printf(slot.arena, "this host's worker ended with %s",
			proc_describe(slot.arena, proc_status(wait_status))));
	else
		pool_finish(pool, slot.host, slot.survey,
		    (struct job_result){ .value = dict_get(slot.result, "value"),
			.outcome = (enum host_outcome)dict_int(slot.result, "outcome", HOST_FAILED),
			.changed = value_truthy(dict_get(slot.result, "changed")),
			.masked = dict_get(slot.result, "masked") });
	arena_free(slot.arena);
}

void
pool_wait(struct pool *pool, int64_t deadline)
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
	questions_advance(pool);
}
