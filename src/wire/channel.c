#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"
#include "wire/channel.h"
#include "wire/codec.h"

/* Smaller bodies gain nothing from compression. */
#define COMPRESS_FROM 256

static int
lose(struct channel *ch)
{
	ch->broken = true;
	return -1;
}

/* After a read or write that failed: returns 0 if it is worth another try. */
static int
await(struct channel *ch, int fd, short events, struct err *e)
{
	struct pollfd ready = { fd, events, 0 };

	if (errno != EAGAIN && errno != EINTR)
		return err_sys(e, "the connection was lost");
	if (ch->wait != NULL)
		return ch->wait(ch->wait_context, fd, events, e);
	poll(&ready, 1, -1);
	return 0;
}

int
channel_write(struct channel *ch, struct str bytes, struct err *e)
{
	if (ch->broken)
		return err_set(e, "the connection was lost");
	while (bytes.len > 0) {
		ssize_t written = write(ch->out, bytes.ptr, bytes.len);

		if (written >= 0)
			bytes = str_from(bytes, (size_t)written);
		else if (await(ch, ch->out, POLLOUT, e) < 0)
			return lose(ch);
	}
	return 0;
}

/* Returns how many bytes it read, which is fewer only at the end of the stream. */
static ssize_t
read_fully(struct channel *ch, char *out, size_t size, struct err *e)
{
	size_t have = 0;

	if (ch->broken)
		return err_set(e, "the connection was lost");
	while (have < size) {
		ssize_t got = read(ch->in, out + have, size - have);

		if (got == 0)
			break;
		if (got > 0)
			have += (size_t)got;
		else if (await(ch, ch->in, POLLIN, e) < 0)
			return lose(ch);
	}
	return (ssize_t)have;
}

static int
ended_early(struct channel *ch, struct err *e)
{
	err_format(e, "the connection ended early");
	return lose(ch);
}

int
channel_read(struct channel *ch, void *out, size_t size, struct err *e)
{
	ssize_t got = read_fully(ch, out, size, e);

	if (got < 0)
		return -1;
	return (size_t)got == size ? 0 : ended_early(ch, e);
}

static int
build_frame(const struct channel *ch, struct buf *frame, enum message_type type,
    const struct value *body, struct err *e)
{
	struct str packed = { 0 };

	buf_repeat(frame, STR("\0"), FRAME_HEADER_SIZE);
	if (codec_encode(frame, body, e) < 0)
		return -1;
	struct str plain = str_from(buf_str(frame), FRAME_HEADER_SIZE);
	if (plain.len > FRAME_SIZE_MAX)
		return err_set(e, "a message of %zu bytes is above the limit of %zu MiB", plain.len,
		    FRAME_SIZE_MAX / MIB);
	if (ch->compress != NULL && plain.len >= COMPRESS_FROM)
		packed = ch->compress(frame->arena, plain);
	if (packed.len > 0 && packed.len < plain.len) {
		buf_truncate(frame, FRAME_HEADER_SIZE);
		buf_add(frame, packed);
		frame->ptr[5] = FRAME_COMPRESSED;
	}
	uint32_t size = htonl((uint32_t)(frame->len - FRAME_HEADER_SIZE));
	memcpy(frame->ptr, &size, sizeof(size));
	frame->ptr[4] = (char)type;
	return 0;
}

int
channel_send(struct channel *ch, enum message_type type, const struct value *body, struct err *e)
{
	struct buf frame = buf_new(arena_new());
	int rc = build_frame(ch, &frame, type, body, e);

	if (rc == 0)
		rc = channel_write(ch, buf_str(&frame), e);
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

static int
decompress(struct arena *ar, struct str *bytes, struct err *e)
{
	unsigned long long size = ZSTD_getFrameContentSize(bytes->ptr, bytes->len);

	if (size > FRAME_SIZE_MAX)
		return err_set(e, "a compressed message is malformed or too large");
	char *plain = arena_alloc(ar, (size_t)size);
	if (ZSTD_decompress(plain, (size_t)size, bytes->ptr, bytes->len) != size)
		return err_set(e, "a compressed message is damaged");
	*bytes = (struct str){ plain, (size_t)size };
	return 0;
}

static struct value *
read_body(struct channel *ch, struct arena *ar, size_t size, bool compressed, struct err *e)
{
	struct arena *scratch = arena_new();
	char *raw = arena_alloc(scratch, size);
	struct str bytes = { raw, size };
	struct value *body = NULL;

	if (channel_read(ch, raw, size, e) == 0 &&
	    (!compressed || decompress(scratch, &bytes, e) == 0))
		body = codec_decode(ar, bytes, e);
	arena_free(scratch);
	return body;
}

int
channel_receive(struct channel *ch, struct arena *ar, struct message *message, struct err *e)
{
	char header[FRAME_HEADER_SIZE];
	ssize_t got = read_fully(ch, header, sizeof(header), e);
	uint32_t size;

	if (got <= 0)
		return (int)got;
	if (got < FRAME_HEADER_SIZE)
		return ended_early(ch, e);
	memcpy(&size, header, sizeof(size));
	size = ntohl(size);
	if (size > FRAME_SIZE_MAX || header[4] < MESSAGE_HELLO || header[4] >= MESSAGE_TYPE_END ||
	    (header[5] & ~FRAME_COMPRESSED) != 0) {
		err_format(e, "the other side sent something that is not a frame");
		return lose(ch);
	}
	message->type = (enum message_type)header[4];
	message->body = read_body(ch, ar, size, header[5] == FRAME_COMPRESSED, e);
	return message->body != NULL ? 1 : lose(ch);
}

int
channel_expect(struct channel *ch, struct arena *ar, struct message *message, struct err *e)
{
	int got = channel_receive(ch, ar, message, e);

	if (got == 0)
		return ended_early(ch, e);
	return got < 0 ? -1 : 0;
}

struct value *
channel_outcome(struct channel *ch, const struct message *message, struct err *e)
{
	if (message->type == MESSAGE_RETURN)
		return message->body;
	if (message->type == MESSAGE_ERROR && message->body->kind == VALUE_STR)
		return err_null(e, "%s", message->body->str.ptr);
	lose(ch);
	return err_null(e, "the other side sent message %d out of turn", message->type);
}
