#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"
#include "thin/janitor/relay.h"
#include "wire/frame.h"
#include "wire/stream.h"

#define NOTE_MAX (4 * KIB)
/* Each write wakes sshd, ssh and the master, so results that come quickly go in batches. */
#define GATHER_SECONDS 0.002

struct relay
relay_new(struct liveness liveness)
{
	struct relay r = { .master = stream_new(STDIN_FILENO, STDOUT_FILENO),
		.liveness = liveness };

	stream_free(&r.agent);
	stream_free(&r.agent_stderr);
	return r;
}

void
relay_attach(struct relay *r, int agent_socket, int agent_stderr)
{
	r->agent = stream_new(agent_socket, agent_socket);
	r->agent_stderr = stream_new(agent_stderr, -1);
}

void
relay_note(struct relay *r, struct str text)
{
	struct err ignored;

	stream_send(
	    &r->master, MESSAGE_NOTE, &(struct value){ .kind = VALUE_STR, .str = text }, &ignored);
}

static void
pass_frame(struct stream *from, struct stream *to, struct frame_header header)
{
	stream_write(to, str_slice(stream_unread(from), 0, FRAME_HEADER_SIZE + header.size));
	stream_consume(from, FRAME_HEADER_SIZE + header.size);
}

static int
take_order(struct relay *r, struct err *e)
{
	struct arena *ar = arena_new();
	struct message message;
	int64_t stop;
	int64_t mode;
	int rc = stream_receive(&r->master, ar, &message, e);

	if (rc > 0 && message.type == MESSAGE_STOP && value_as_int(message.body, &stop) &&
	    stop > r->stop)
		r->stop = (enum stop)MIN_OF(stop, STOP_BY_FORCE);
	if (rc > 0 && message.type == MESSAGE_LOCK && value_as_int(message.body, &mode))
		r->lock_wanted = mode == LOCK_OR_FAIL ? LOCK_OR_FAIL : LOCK_OR_WAIT;
	if (rc > 0 && message.type == MESSAGE_COMMIT && value_truthy(message.body))
		r->commit_so_far_wanted = true;
	else if (rc > 0 && message.type == MESSAGE_COMMIT)
		r->commit_wanted = true;
	r->reboot_wanted |= rc > 0 && message.type == MESSAGE_REBOOT;
	arena_free(ar);
	return rc;
}

static void
serve_master(struct relay *r)
{
	struct frame_header header;
	struct err ignored;
	int rc = 0;

	while (rc >= 0 && (rc = stream_peek(&r->master, &header, &ignored)) > 0) {
		if (header.type >= MESSAGE_BEAT)
			rc = take_order(r, &ignored);
		else if (stream_is_full(&r->agent) && !r->master.ended)
			break;
		else
			pass_frame(&r->master, &r->agent, header);
	}
	if (rc < 0 || r->master.refused || stream_is_silent(&r->master, r->liveness))
		stream_free(&r->master);
	else if (!r->commit_wanted && r->stop < STOP_NOW)
		r->timed_out |=
		    stream_is_silent(&r->master, (struct liveness){ r->guard_timeout, 1 });
	if (r->master.ended || r->timed_out)
		r->stop = MAX_OF(r->stop, STOP_NOW);
	if (r->stop == STOP_DONE && !r->agent.refused && stream_unsent(&r->agent) == 0) {
		shutdown(r->agent.out, SHUT_WR);
		r->agent.refused = true;
	}
}

static void
serve_agent(struct relay *r, bool all)
{
	struct frame_header header;
	struct err ignored;

	while (
	    (all || !stream_is_full(&r->master)) && stream_peek(&r->agent, &header, &ignored) > 0) {
		stream_queue(&r->master,
		    str_slice(stream_unread(&r->agent), 0, FRAME_HEADER_SIZE + header.size));
		stream_consume(&r->agent, FRAME_HEADER_SIZE + header.size);
		r->gather_until = header.type == MESSAGE_STATE ? clock_deadline(GATHER_SECONDS) : 0;
	}
	for (;;) {
		struct str unread = str_slice(stream_unread(&r->agent_stderr), 0, NOTE_MAX);
		struct str line;
		struct str rest;

		if (!str_cut(unread, "\n", &line, &rest) && unread.len < (all ? 1 : NOTE_MAX))
			return;
		size_t taken = unread.len - rest.len;
		str_skip(&line, "agent: ");
		str_skip(&line, "warning: ");
		relay_note(r, line);
		stream_consume(&r->agent_stderr, taken);
	}
}

int64_t
relay_watch(struct relay *r, struct pollfd fds[RELAY_FDS])
{
	int64_t due = stream_keep_alive(&r->master, r->liveness, STREAM_BEAT);

	stream_watch(&r->master, fds);
	stream_watch(&r->agent, fds + STREAM_FDS);
	stream_watch(&r->agent_stderr, fds + 2 * STREAM_FDS);
	if (clock_microseconds() >= r->gather_until)
		return due;
	fds[STREAM_FDS].events = 0;
	return MIN_OF(due, r->gather_until);
}

void
relay_turn(struct relay *r, const struct pollfd fds[RELAY_FDS])
{
	stream_pump(&r->master, fds);
	stream_pump(&r->agent, fds + STREAM_FDS);
	stream_pump(&r->agent_stderr, fds + 2 * STREAM_FDS);
	serve_agent(r, false);
	serve_master(r);
}

void
relay_detach(struct relay *r)
{
	while (stream_fill(&r->agent) || stream_fill(&r->agent_stderr))
		continue;
	serve_agent(r, true);
	fd_close(&r->agent.in);
	fd_close(&r->agent_stderr.in);
	stream_free(&r->agent);
	stream_free(&r->agent_stderr);
}

void
relay_finish(struct relay *r, const struct value *report)
{
	struct pollfd fds[RELAY_FDS];
	struct err ignored;

	if (r->master.refused)
		return;
	stream_send(&r->master, MESSAGE_END, report, &ignored);
	while (stream_unsent(&r->master) > 0) {
		int64_t due = relay_watch(r, fds);

		poll(fds, COUNT_OF(fds), clock_poll_timeout(due));
		relay_turn(r, fds);
	}
	stream_free(&r->master);
}
