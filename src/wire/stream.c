#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/memory.h"
#include "base/str.h"
#include "wire/frame.h"
#include "wire/stream.h"

#define READ_SIZE (64 * KIB)
/* Once a queue holds this much, its producer has to wait. */
#define QUEUE_FULL (256 * KIB)

_Static_assert(MESSAGE_BEAT == 010, "STREAM_BEAT spells the type out");

static size_t
queue_len(const struct queue *q)
{
	return q->end - q->start;
}

static char *
queue_room(struct queue *q, size_t size)
{
	size_t len = queue_len(q);

	if (q->capacity - q->end >= size)
		return q->ptr + q->end;
	if (q->capacity / 2 >= len + size) {
		memmove(q->ptr, q->ptr + q->start, len);
	} else {
		char *ptr = memory_raw(2 * (len + size));

		if (len > 0)
			memcpy(ptr, q->ptr + q->start, len);
		free(q->ptr);
		*q = (struct queue){ .ptr = ptr, .capacity = 2 * (len + size) };
	}
	q->start = 0;
	q->end = len;
	return q->ptr + len;
}

static void
queue_drop(struct queue *q, size_t size)
{
	q->start += size;
	if (q->start == q->end)
		q->start = q->end = 0;
}

struct stream
stream_new(int in, int out)
{
	int64_t now = clock_microseconds();

	fcntl(in, F_SETFL, fcntl(in, F_GETFL) | O_NONBLOCK);
	fcntl(out, F_SETFL, fcntl(out, F_GETFL) | O_NONBLOCK);
	return (struct stream){ .in = in, .out = out, .heard = now, .spoke = now };
}

void
stream_free(struct stream *s)
{
	free(s->inbox.ptr);
	free(s->outbox.ptr);
	*s = (struct stream){ .in = -1, .out = -1, .ended = true, .refused = true };
}

struct str
stream_unread(const struct stream *s)
{
	return queue_len(&s->inbox) > 0 ?
	    (struct str){ s->inbox.ptr + s->inbox.start, queue_len(&s->inbox) } :
	    STR("");
}

void
stream_consume(struct stream *s, size_t size)
{
	/* While the inbox was full nothing was read, so that time does not count as silence. */
	if (queue_len(&s->inbox) >= QUEUE_FULL)
		s->heard = clock_microseconds();
	queue_drop(&s->inbox, size);
}

int
stream_peek(const struct stream *s, struct frame_header *header, struct err *e)
{
	struct str unread = stream_unread(s);

	if (unread.len < FRAME_HEADER_SIZE)
		return 0;
	if (frame_read_header(unread.ptr, header, e) < 0)
		return -1;
	return unread.len - FRAME_HEADER_SIZE >= header->size;
}

int
stream_receive(struct stream *s, struct arena *ar, struct message *message, struct err *e)
{
	struct frame_header header;
	int whole = stream_peek(s, &header, e);

	if (whole <= 0)
		return whole;
	if (frame_read_body(ar, header, stream_unread(s).ptr + FRAME_HEADER_SIZE, message, e) < 0)
		return -1;
	stream_consume(s, FRAME_HEADER_SIZE + header.size);
	return 1;
}

static bool
has_room(const struct stream *s)
{
	struct frame_header header;
	struct err ignored;

	return queue_len(&s->inbox) < QUEUE_FULL || stream_peek(s, &header, &ignored) == 0;
}

bool
stream_fill(struct stream *s)
{
	if (s->ended)
		return false;
	ssize_t got = read(s->in, queue_room(&s->inbox, READ_SIZE), READ_SIZE);

	s->ended = got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR);
	if (got <= 0)
		return false;
	s->inbox.end += (size_t)got;
	s->heard = clock_microseconds();
	return true;
}

/* Returns how many bytes were written, or all of them if the peer takes no more. */
static size_t
write_some(struct stream *s, struct str bytes)
{
	ssize_t written = s->refused ? 0 : write(s->out, bytes.ptr, bytes.len);

	s->refused |= written < 0 && errno != EAGAIN && errno != EINTR;
	return s->refused ? bytes.len : (size_t)MAX_OF(written, 0);
}

void
stream_queue(struct stream *s, struct str bytes)
{
	s->spoke = clock_microseconds();
	if (bytes.len == 0 || s->refused)
		return;
	memcpy(queue_room(&s->outbox, bytes.len), bytes.ptr, bytes.len);
	s->outbox.end += bytes.len;
}

void
stream_write(struct stream *s, struct str bytes)
{
	stream_queue(s, stream_unsent(s) == 0 ? str_from(bytes, write_some(s, bytes)) : bytes);
}

int
stream_send(struct stream *s, enum message_type type, const struct value *body, struct err *e)
{
	struct buf frame = buf_new(arena_new());
	int rc =
	    frame_build(&frame, (struct message){ type, (struct value *)body }, s->compress, e);

	if (rc == 0)
		stream_write(s, buf_str(&frame));
	arena_free(frame.arena);
	return rc;
}

size_t
stream_unsent(const struct stream *s)
{
	return queue_len(&s->outbox);
}

bool
stream_is_full(const struct stream *s)
{
	return stream_unsent(s) >= QUEUE_FULL;
}

void
stream_watch(const struct stream *s, struct pollfd fds[STREAM_FDS])
{
	/*
	 * Watch for a hang-up even with a full inbox: little is left to read, and EOF must be seen.
	 */
	fds[0] = (struct pollfd){ s->ended ? -1 : s->in, has_room(s) ? POLLIN : POLLRDHUP, 0 };
	fds[1] = (struct pollfd){ stream_unsent(s) > 0 ? s->out : -1, POLLOUT, 0 };
}

void
stream_pump(struct stream *s, const struct pollfd fds[STREAM_FDS])
{
	struct queue *outbox = &s->outbox;

	if (fds[0].revents != 0)
		stream_fill(s);
	if (fds[1].revents != 0 && queue_len(outbox) > 0)
		queue_drop(outbox,
		    write_some(s, (struct str){ outbox->ptr + outbox->start, queue_len(outbox) }));
}

static int64_t
after(int64_t moment, double seconds)
{
	return moment + (int64_t)(seconds * 1e6);
}

static int64_t
silence_deadline(const struct stream *s, struct liveness liveness)
{
	if (liveness.interval <= 0 || s->ended || !has_room(s))
		return CLOCK_NEVER;
	return after(s->heard, liveness.interval * (double)liveness.count);
}

int64_t
stream_keep_alive(struct stream *s, struct liveness liveness, struct str beat)
{
	if (liveness.interval <= 0)
		return CLOCK_NEVER;
	if (clock_microseconds() >= after(s->spoke, liveness.interval / 2))
		stream_write(s, stream_unsent(s) == 0 ? beat : STR(""));
	int64_t silent_at = silence_deadline(s, liveness);
	int64_t due = after(s->spoke, liveness.interval / 2);

	return silent_at > clock_microseconds() ? MIN_OF(due, silent_at) : due;
}

bool
stream_is_silent(const struct stream *s, struct liveness liveness)
{
	struct pollfd waiting = { s->in, POLLIN, 0 };

	/* Check for unread input, since this process may have been too busy to read. */
	return clock_microseconds() >= silence_deadline(s, liveness) && poll(&waiting, 1, 0) == 0;
}
