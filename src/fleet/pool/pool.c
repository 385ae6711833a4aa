/* Starts workers, passes their messages on, and collects their results. */

#include <poll.h>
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
#include "base/memory.h"
#include "base/proc.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/job/result.h"
#include "fleet/job/visit.h"
#include "fleet/pool/fleet.h"
#include "fleet/pool/interrupt.h"
#include "fleet/pool/pool.h"
#include "fleet/session/worker.h"
#include "wire/frame.h"
#include "wire/stream.h"

static void
send_result(struct worker *w, struct job_result result)
{
	struct err e;

	if (worker_tell(w, MESSAGE_RETURN, job_result_encode(w->arena, result), &e) == 0)
		return;
	struct job_result too_large = job_error(w->arena, e.text);

	too_large.outcome = MAX_OF(result.outcome, HOST_FAILED);
	too_large.changed = result.changed;
	too_large.given_secrets = result.given_secrets;
	worker_tell(w, MESSAGE_RETURN, job_result_encode(w->arena, too_large), &e);
}

static bool
has_room_to_wait(const struct pool *pool)
{
	return pool->fleet->waiting_count + pool->active - pool->surveying < pool->max_sessions;
}

/* A worker keeps the parent's signals blocked. It learns of a stop through its socket. */
_Noreturn static void
be_worker(const struct pool *pool, struct assignment work, int socket)
{
	struct arena *ar = arena_new();
	struct job job = *work.job;
	struct worker worker;

	/* Ctrl-Z must not stop the heartbeats. */
	setpgid(0, 0);
	close(pool->fleet->interrupt->fd);
	for (size_t i = 0; i < pool->active; i++)
		close(pool->slots[i].socket);
	for (size_t i = 0; i < pool->fleet->waiting_count; i++)
		close(pool->fleet->waiting[i].slot.socket);
	job.keeps_session &= has_room_to_wait(pool);
	job.last_boot = dict_text(pool->fleet->boots, work.host->id);
	worker_begin(&worker, ar, socket);
	log_set_subject(work.host->id);
	struct job_result result = visit_host(ar, &worker, &job, work.host);

	if (result.given_secrets == NULL)
		result.given_secrets = job_given_secrets(ar, job.keywords);
	send_result(&worker, result);
	worker_finish(&worker);
	/* The parent is waiting, and only the sanitizers, which look for leaks, gain from tidying
	 * up. */
	if (!MEMORY_IS_SANITIZED)
		_exit(0);
	arena_free(ar);
	exit(0);
}

static void
finish(struct pool *pool, struct assignment work, struct job_result result)
{
	const struct audience *audience = &pool->audience;
	const struct conducting *conducting = pool->fleet->conducting;

	if (work.survey != NULL) {
		surveys_take_result(pool, work.survey, result);
		return;
	}
	if (work.dismissed != NULL) {
		waiting_take_end(pool->fleet, work.dismissed, result);
		return;
	}
	if (result.boot != NULL)
		dict_set_text(pool->fleet->boots, work.host->id, result.boot);
	if (work.turn != NULL) {
		conducting->take_result(conducting->context, work.turn, result);
		return;
	}
	pool->fleet->failures += result.outcome >= HOST_FAILED && result.outcome < HOST_SKIPPED;
	if (audience->collector.keep != NULL)
		audience->collector.keep(audience->collector.context, work.host, result);
	if (audience->finished != NULL)
		audience->finished(audience->context, work.host, result);
	if (audience->drops_values) {
		result.value = value_none();
		result.masked = NULL;
		result.evidence = NULL;
	}
	pool->results[work.host - pool->hosts.hosts] = job_result_copy(pool->results_arena, result);
}

void
pool_fail(struct pool *pool, struct assignment work, enum host_outcome outcome, const char *reason)
{
	struct arena *ar = arena_new();

	finish(pool, work, job_failure(ar, outcome, reason));
	arena_free(ar);
}

static int
fork_worker(const struct pool *pool, struct assignment work, struct slot *slot, struct err *e)
{
	int ends[2] = { -1, -1 };
	pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();

	if (pid == 0) {
		close(ends[0]);
		be_worker(pool, work, ends[1]);
	}
	if (pid < 0) {
		err_format_sys(e, "cannot start a worker");
		fd_close(&ends[0]);
	}
	fd_close(&ends[1]);
	if (pid < 0)
		return -1;
	*slot =
	    (struct slot){ .pid = pid, .socket = ends[0], .stream = stream_new(ends[0], ends[0]) };
	return 0;
}

static void
warn_of_logins(const struct pool *pool, const struct job *job)
{
	if (!job->keeps_session || has_room_to_wait(pool) || pool->fleet->has_warned_of_logins)
		return;
	log_warning("ulimit -n is low, so only %zu hosts keep their logins for the next step",
	    pool->max_sessions);
	pool->fleet->has_warned_of_logins = true;
}

static bool
employ_worker(struct pool *pool, struct assignment work)
{
	struct slot *slot = &pool->slots[pool->active];
	struct err e;

	if ((work.survey != NULL && !work.job->keeps_session) ||
	    !waiting_take(pool->fleet, work, slot)) {
		warn_of_logins(pool, work.job);
		if (fork_worker(pool, work, slot, &e) < 0) {
			pool_fail(pool, work, HOST_UNREACHABLE, e.text);
			return false;
		}
	}
	slot->work = work;
	pool->active++;
	pool->surveying += work.survey != NULL;
	return true;
}

void
pool_start(struct pool *pool, struct assignment work)
{
	const struct audience *audience = &pool->audience;

	if (employ_worker(pool, work) && work.survey == NULL && work.turn == NULL &&
	    audience->started != NULL)
		audience->started(audience->context, work.host);
}

bool
pool_is_working_on(const struct pool *pool, const char *id)
{
	for (const struct slot *slot = pool->slots; slot < pool->slots + pool->active; slot++)
		if (strcmp(slot->work.host->id, id) == 0)
			return true;
	return false;
}

void
pool_reply(struct slot *slot, struct value *answer, const char *error)
{
	struct value *body = dict_new(slot->arena);
	struct err e;

	dict_set(body, answer != NULL ? "answer" : "error",
	    answer != NULL ? answer : value_text(slot->arena, error));
	if (stream_send(&slot->stream, MESSAGE_RETURN, body, &e) < 0 && answer != NULL)
		pool_reply(slot, NULL, e.text);
}

static void
pass_on_progress(const struct pool *pool, struct assignment work, const struct value *body)
{
	const struct audience *audience = &pool->audience;
	const struct conducting *conducting = pool->fleet->conducting;
	struct state_event event = job_progress_decode(body);

	if (work.turn != NULL)
		conducting->take_progress(conducting->context, work.turn, &event);
	else if (work.survey == NULL && audience->progressed != NULL)
		audience->progressed(audience->context, work.host, &event);
}

static void
hear_worker(struct pool *pool, struct slot *slot)
{
	struct message message;
	struct err e;

	while (slot->result.value == NULL) {
		arena_free(slot->arena);
		slot->arena = arena_new();
		int got = stream_receive(&slot->stream, slot->arena, &message, &e);

		if (got == 0)
			return;
		if (got < 0) {
			slot->result = job_error(slot->arena, e.text);
			shutdown(slot->socket, SHUT_RDWR);
		} else if (message.type == MESSAGE_NOTE) {
			log_pass_on(message.body->str);
		} else if (message.type == MESSAGE_ASK) {
			questions_take(pool, slot, message.body);
		} else if (message.type != MESSAGE_STATE) {
			slot->result = job_result_decode(message.body);
		} else {
			pass_on_progress(pool, slot->work, message.body);
		}
	}
}

/* A login may turn out to be dead only when the next job is sent over it. */
static void
replace_worker(struct pool *pool, struct assignment work)
{
	waiting_warn_of_loss(work.host->id);
	employ_worker(pool, work);
}

static void
retire_worker(struct pool *pool, size_t index)
{
	struct slot slot = pool->slots[index];
	int wait_status = 0;

	pool->slots[index] = pool->slots[--pool->active];
	pool->surveying -= slot.work.survey != NULL;
	stream_free(&slot.stream);
	close(slot.socket);
	waitpid(slot.pid, &wait_status, 0);
	questions_release(pool, slot.pid);
	if (slot.result.value == NULL || proc_status(wait_status) != 0)
		pool_fail(pool, slot.work, HOST_LOST,
		    str_printf(pool->arena, "this host's worker ended with %s",
			proc_describe(pool->arena, proc_status(wait_status))));
	else if (slot.result.was_idle && slot.work.dismissed == NULL && pool->ordered == STOP_NONE)
		replace_worker(pool, slot.work);
	else
		finish(pool, slot.work, slot.result);
	arena_free(slot.arena);
}

static void
set_worker_aside(struct pool *pool, size_t index)
{
	struct slot slot = pool->slots[index];

	pool->slots[index] = pool->slots[--pool->active];
	pool->surveying -= slot.work.survey != NULL;
	waiting_add(pool->fleet, &slot);
	questions_release(pool, slot.pid);
	finish(pool, slot.work, slot.result);
	arena_free(slot.arena);
}

void
pool_wait(struct pool *pool, int64_t deadline)
{
	const struct interrupt *interrupt = pool->fleet->interrupt;
	const struct audience *audience = &pool->audience;
	size_t count = pool->active;
	int64_t wanted = audience->idle != NULL ? audience->idle(audience->context) : CLOCK_NEVER;

	for (size_t i = 0; i < count; i++)
		stream_watch(&pool->slots[i].stream, pool->fds + i * STREAM_FDS);
	pool->fds[count * STREAM_FDS] = (struct pollfd){ interrupt->fd, POLLIN, 0 };
	deadline = MIN_OF(deadline, MIN_OF(wanted, interrupt_due(interrupt)));
	poll(pool->fds, count * STREAM_FDS + 1,
	    pool->has_work_left ? 0 : clock_poll_timeout(deadline));
	for (size_t i = count; i-- > 0;) {
		struct slot *slot = &pool->slots[i];

		stream_pump(&slot->stream, pool->fds + i * STREAM_FDS);
		if (pool->fds[i * STREAM_FDS].revents != 0)
			hear_worker(pool, slot);
		if (slot->stream.ended)
			retire_worker(pool, i);
		else if (slot->waits)
			set_worker_aside(pool, i);
	}
	questions_advance(pool);
	surveys_advance(pool);
	if (pool->fleet->conducting != NULL)
		pool->fleet->conducting->advance(pool->fleet->conducting->context, pool);
}
