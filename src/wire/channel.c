#include <errno.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/str.h"
#include "data/value.h"
#include "wire/channel.h"
#include "wire/frame.h"

static int
lose(struct channel *ch, const char *reason, struct err *e)
{
	ch->broken = true;
	return reason != NULL ? err_set(e, "the connection %s", reason) : -1;
}

/* Returns how many bytes it read, which is fewer only at the end of the stream; or -1. */
static ssize_t
read_fully(const struct channel *ch, char *out, size_t size, struct err *e)
{
	size_t have = 0;

	while (have < size) {
		ssize_t got = read(ch->in, out + have, size - have);

		if (got == 0 || (got < 0 && errno == ECONNRESET))
			break;
		if (got < 0 && errno != EINTR)
			return err_sys(e, "cannot read");
		have += got > 0 ? (size_t)got : 0;
	}
	return (ssize_t)have;
}

int
channel_send(struct channel *ch, enum message_type type, const struct value *body, struct err *e)
{
	struct buf frame = buf_new(arena_new());
	int rc = frame_build(&frame, (struct message){ type, (struct value *)body }, NULL, e);

	if (rc == 0 && (ch->broken || fd_write(ch->out, buf_str(&frame)) < 0))
		rc = lose(ch, "was lost", e);
	arena_free(frame.arena);
	return rc;
}

int
channel_reply(struct channel *ch, const struct value *result, struct err *e)
{
	if (result != NULL && channel_send(ch, MESSAGE_RETURN, result, e) == 0)
		return 0;
	if (ch->broken)
		return -1;
	struct value reason = { .kind = VALUE_STR, .str = str_of(e->text) };
	return channel_send(ch, MESSAGE_ERROR, &reason, e);
}

int
channel_receive(struct channel *ch, struct arena *ar, struct message *message, struct err *e)
{
	char start[FRAME_HEADER_SIZE];
	struct frame_header header;

	if (ch->broken)
		return lose(ch, "was lost", e);
	ssize_t got = read_fully(ch, start, sizeof(start), e);
	if (got < (ssize_t)sizeof(start))
		return got == 0 ? 0 : lose(ch, got > 0 ? "ended early" : NULL, e);
	if (frame_read_header(start, &header, e) < 0)
		return lose(ch, NULL, e);

	struct arena *scratch = arena_new();
	char *body = arena_alloc(scratch, header.size);

	got = read_fully(ch, body, header.size, e);
	int rc = got < (ssize_t)header.size ? lose(ch, got >= 0 ? "ended early" : NULL, e) :
					      frame_read_body(ar, header, body, message, e);

	arena_free(scratch);
	return rc == 0 ? 1 : lose(ch, NULL, e);
}

int
channel_expect(struct channel *ch, struct arena *ar, struct message *message, struct err *e)
{
	int got = channel_receive(ch, ar, message, e);

	if (got == 0)
		return lose(ch, "ended early", e);
	return got < 0 ? -1 : 0;
}

struct value *
channel_outcome(struct channel *ch, const struct message *message, struct err *e)
{
	ch->broken |= message->type != MESSAGE_RETURN && message->type != MESSAGE_ERROR;
	return message_outcome(message, e);
}
