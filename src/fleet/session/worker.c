#include <poll.h>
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
#include "fleet/session/worker.h"
#include "fleet/ssh/link.h"
#include "wire/frame.h"
#include "wire/stream.h"

/* One to the host, one to the agent on the master, and one for a new login. */
#define LINKS_MAX 3
#define EXIT_RECHECK_SECONDS 0.0005

static void
hear_parent(struct worker *w)
{
	struct message message;
	struct err ignored;

	while (stream_receive(&w->parent, w->reply_arena != NULL ? w->reply_arena : w->arena,
		   &message, &ignored) > 0) {
		if (message.type == MESSAGE_STOP) {
			w->stop = (enum stop)dict_int(message.body, "how", STOP_NOW);
			w->stop_reason =
			    str_dup(w->arena, str_of(dict_text(message.body, "reason")));
		} else {
			w->reply = message.body;
		}
	}
	if (w->parent.ended && w->stop < STOP_NOW) {
		w->stop = STOP_NOW;
		w->stop_reason = "thinctl was killed";
	}
}

bool
worker_wait(struct worker *w, int fd, int64_t deadline)
{
	struct pollfd fds[1 + STREAM_FDS + LINKS_MAX * LINK_FDS] = { { fd, POLLIN, 0 } };
	struct pollfd *next = fds + 1 + STREAM_FDS;

	stream_watch(&w->parent, fds + 1);
	for (struct link *l = w->links; l != NULL; l = l->next, next += LINK_FDS) {
		int64_t due = link_watch(l, next);

		deadline = MIN_OF(deadline, due);
	}
	poll(fds, (nfds_t)(next - fds), clock_poll_timeout(deadline));
	stream_pump(&w->parent, fds + 1);
	hear_parent(w);
	next = fds + 1 + STREAM_FDS;
	for (struct link *l = w->links; l != NULL; l = l->next, next += LINK_FDS)
		link_pump(l, next);
	return fds[0].revents != 0;
}

int
worker_check(struct worker *w, const struct link *waited_on, struct err *e)
{
	int rc = 0;

	if (w->stop > STOP_GENTLY || (w->stop == STOP_GENTLY && !w->committed))
		rc = err_set(e, "%s", w->stop_reason);
	else if (w->own != NULL && w->own != waited_on)
		rc = link_check(w->own, e);
	w->gave_up |= rc < 0;
	return rc;
}

int
worker_sleep(struct worker *w, double seconds, struct err *e)
{
	for (int64_t deadline = clock_deadline(seconds);
	     seconds > 0 && clock_microseconds() < deadline;) {
		if (worker_check(w, NULL, e) < 0)
			return -1;
		worker_wait(w, -1, deadline);
	}
	return 0;
}

int
worker_tell(struct worker *w, enum message_type type, const struct value *body, struct err *e)
{
	while (stream_is_full(&w->parent) && w->stop < STOP_NOW)
		worker_wait(w, -1, CLOCK_NEVER);
	return stream_send(&w->parent, type, body, e);
}

struct value *
worker_question(struct arena *ar, enum question kind)
{
	struct value *question = dict_new(ar);

	dict_set_int(question, "kind", kind);
	return question;
}

struct value *
worker_ask(struct worker *w, struct arena *ar, const struct value *question, struct err *e)
{
	w->reply = NULL;
	if (worker_tell(w, MESSAGE_ASK, question, e) < 0)
		return NULL;
	w->reply_arena = ar;
	while (w->reply == NULL && worker_check(w, NULL, e) == 0)
		worker_wait(w, -1, CLOCK_NEVER);
	w->reply_arena = NULL;
	if (w->reply == NULL)
		return NULL;
	if (dict_text(w->reply, "error") != NULL)
		return err_null(e, "%s", dict_text(w->reply, "error"));
	return dict_get(w->reply, "answer");
}

void
worker_add_link(struct worker *w, struct link *added)
{
	size_t count = 1;

	for (const struct link *l = w->links; l != NULL; l = l->next)
		count++;
	if (count > LINKS_MAX)
		log_fatal("a worker has more than %d connections", LINKS_MAX);
	added->next = w->links;
	w->links = added;
}

void
worker_close_link(struct worker *w, struct link *closed, double patience)
{
	int64_t deadline = clock_deadline(patience);
	int status;

	/* The end of its input tells whatever is on the other side to clean up. */
	closed->stream.refused = true;
	fd_close(&closed->proc.in);
	while (closed->proc.pid > 0 && patience > 0 &&
	    !proc_has_exited(closed->proc.pid, &status) && clock_microseconds() < deadline) {
		stream_consume(&closed->stream, stream_unread(&closed->stream).len);
		worker_wait(
		    w, -1, closed->stream.ended ? clock_deadline(EXIT_RECHECK_SECONDS) : deadline);
	}
	for (struct link **l = &w->links; *l != NULL; l = &(*l)->next) {
		if (*l == closed) {
			*l = closed->next;
			break;
		}
	}
	link_close(closed);
}

static int
on_pulse(void *context, struct err *e)
{
	worker_wait(context, -1, 0);
	return worker_check(context, NULL, e);
}

static void
on_log(void *context, struct str line)
{
	struct err ignored;

	worker_tell(
	    context, MESSAGE_NOTE, &(struct value){ .kind = VALUE_STR, .str = line }, &ignored);
}

void
worker_begin(struct worker *w, struct arena *ar, int socket)
{
	*w = (struct worker){ .arena = ar,
		.parent = stream_new(socket, socket),
		.asked = container_new(ar, VALUE_SET) };
	pulse_set(on_pulse, w);
	log_divert(on_log, w);
}

void
worker_finish(struct worker *w)
{
	while (stream_unsent(&w->parent) > 0)
		worker_wait(w, -1, CLOCK_NEVER);
	pulse_set(NULL, NULL);
	log_divert(NULL, NULL);
	stream_free(&w->parent);
}
