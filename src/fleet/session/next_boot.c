#include <limits.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"
#include "fleet/session/anew.h"
#include "fleet/session/next_boot.h"
#include "fleet/session/session.h"
#include "fleet/session/worker.h"
#include "fleet/ssh/link.h"
#include "fleet/ssh/login.h"
#include "wire/boot.h"
#include "wire/frame.h"
#include "wire/stream.h"

/* A host may be gone before its janitor has answered, and without closing the connection. */
#define ANSWER_SECONDS 10.0
/* A login while the host goes down is wasted, and may count against the master as a refusal. */
#define GOING_DOWN_SECONDS 2.0
#define LOGIN_SECONDS_MIN 5.0
/* Time for one attempt only. No time at all would mean no limit. */
#define ONCE_SECONDS 0.001
#define EXIT_SECONDS 1.0
#define PAUSE_SECONDS 2.0
/* It differs from the name of every boot. */
#define NO_BOOT "none/none"

/* What shim/boot.sh has printed last. */
struct sighting {
	struct arena *arena;
	const char *old;
	const char *boot; /* NULL before the first login */
	bool is_coming_up;
};

static bool
is_open(const struct link *l)
{
	return l != NULL && l->proc.pid > 0;
}

/* Waits for the janitor's answer, and then for the end of the connection. */
static int
await_answer(struct session *s, struct arena *ar, int64_t deadline, struct err *e)
{
	struct stream *stream = &s->link->stream;
	struct message message;

	while (s->worker->stop < STOP_NOW && clock_microseconds() < deadline) {
		int got = stream_receive(stream, ar, &message, e);

		if (got < 0 || (got == 0 && stream->ended))
			break;
		if (got > 0 && message.type == MESSAGE_REBOOT)
			return value_is(message.body, VALUE_STR) ?
			    err_set(e, "%.2000s", message.body->str.ptr) :
			    0;
		if (got == 0)
			worker_wait(s->worker, -1, deadline);
	}
	return 0;
}

int
next_boot_order(struct session *s, struct err *e)
{
	struct arena *ar = arena_new();
	int rc = s->link->stream.ended ?
	    err_set(e, "the connection ended early") :
	    stream_send(&s->link->stream, MESSAGE_REBOOT, value_none(), e);

	if (rc == 0)
		rc = await_answer(s, ar, clock_deadline(ANSWER_SECONDS), e);
	arena_free(ar);
	return rc;
}

void
next_boot_let_go(struct session *s)
{
	struct err ignored;

	if (!is_open(s->link))
		return;
	/* With a terminal, the host is not told of the end of its input. */
	stream_send(&s->link->stream, MESSAGE_STOP, value_int(s->arena, STOP_NOW), &ignored);
	worker_close_link(s->worker, s->link, EXIT_SECONDS);
}

static int
check_boot(void *sighting, struct str said, struct err *e)
{
	struct sighting *seen = sighting;
	struct str id;
	struct str init;
	struct str phase;

	if (!str_next_line(&said, &id) || !str_next_line(&said, &init) ||
	    !str_next_word(&said, &phase))
		return err_set(e, "the host did not say which boot it is in");
	seen->boot = boot_name(seen->arena, id, init);
	seen->is_coming_up = str_is(phase, "initializing") || str_is(phase, "starting");
	if (!boot_differs(seen->old, seen->boot))
		return err_set(e, "it has not gone down%s",
		    str_is(phase, "stopping") ? ", and is still stopping" : "");
	if (!str_is(phase, "up"))
		return err_set(e, "it has booted, but the state of its system is '%.*s'",
		    STR_ARG(str_slice(phase, 0, NAME_MAX)));
	return 0;
}

static void
await_going_down(struct session *s)
{
	int64_t deadline = clock_deadline(GOING_DOWN_SECONDS);

	while (is_open(s->link) && !s->link->stream.ended && s->worker->stop == STOP_NONE &&
	    clock_microseconds() < deadline)
		worker_wait(s->worker, -1, deadline);
}

int
next_boot_log_in(struct session *s, const char *old, double seconds, struct err *e)
{
	int64_t deadline = clock_deadline(seconds);
	struct sighting seen = { .arena = s->arena, .old = old != NULL ? old : NO_BOOT };
	/* Until a system is up it may refuse logins, or answer from its initramfs with another key.
	 */
	struct anew anew = { .host = s->entry,
		.script = boot_line,
		.check = check_boot,
		.context = &seen,
		.seconds = ONCE_SECONDS,
		.attempt_seconds_min = LOGIN_SECONDS_MIN,
		.refusals_max = INT_MAX,
		.is_first = s->link == NULL };

	if (old == NULL) {
		anew_log_in(s->arena, s->worker, &anew, e);
		if (seen.boot != NULL && !seen.is_coming_up)
			seen.old = seen.boot;
	}
	await_going_down(s);
	do {
		anew.seconds =
		    MAX_OF((double)(deadline - clock_microseconds()) / 1e6, ONCE_SECONDS);
		int rc = anew_log_in(s->arena, s->worker, &anew, e);

		next_boot_let_go(s);
		if (rc < 0)
			break;
		/* It may yet restart its sshd, as after a first boot. */
		if (session_open_anew(s, e) == 0)
			return 0;
	} while (!s->worker->gave_up && !session_was_busy(s) && clock_microseconds() < deadline &&
	    worker_sleep(s->worker, PAUSE_SECONDS, e) == 0);
	if (s->worker->gave_up)
		return err_wrap(e, "stopped waiting for the host's next boot");
	if (session_was_busy(s))
		return err_wrap(e, "another run came in between, after the boot");
	return err_wrap(e, "the host is not back within %g s", seconds);
}
