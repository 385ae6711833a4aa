#include <arpa/inet.h>
#include <string.h>
#include <zstd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"
#include "wire/codec.h"
#include "wire/frame.h"

#define TYPE_AT 4
#define FLAGS_AT 5
#define FLAG_COMPRESSED 1
/* Smaller bodies gain nothing from compression. */
#define COMPRESS_FROM 256

int
frame_build(struct buf *frame, struct message message, frame_compressor *compress, struct err *e)
{
	struct str packed = { 0 };

	buf_repeat(frame, STR("\0"), FRAME_HEADER_SIZE);
	if (codec_encode(frame, message.body, e) < 0)
		return -1;
	struct str plain = str_from(buf_str(frame), FRAME_HEADER_SIZE);
	if (plain.len > FRAME_SIZE_MAX)
		return err_set(e, "a message of %zu bytes is above the limit of %zu MiB", plain.len,
		    FRAME_SIZE_MAX / MIB);
	if (compress != NULL && plain.len >= COMPRESS_FROM)
		packed = compress(frame->arena, plain);
	if (packed.len > 0 && packed.len < plain.len) {
		buf_truncate(frame, FRAME_HEADER_SIZE);
		buf_add(frame, packed);
		frame->ptr[FLAGS_AT] = FLAG_COMPRESSED;
	}
	uint32_t size = htonl((uint32_t)(frame->len - FRAME_HEADER_SIZE));
	memcpy(frame->ptr, &size, sizeof(size));
	frame->ptr[TYPE_AT] = (char)message.type;
	return 0;
}

int
frame_read_header(const char bytes[FRAME_HEADER_SIZE], struct frame_header *header, struct err *e)
{
	uint32_t size;

	memcpy(&size, bytes, sizeof(size));
	size = ntohl(size);
	if (size > FRAME_SIZE_MAX || bytes[TYPE_AT] < MESSAGE_HELLO ||
	    bytes[TYPE_AT] >= MESSAGE_TYPE_END || (bytes[FLAGS_AT] & ~FLAG_COMPRESSED) != 0)
		return err_set(e, "the other side sent something that is not a frame");
	*header =
	    (struct frame_header){ (enum message_type)bytes[TYPE_AT], size, bytes[FLAGS_AT] != 0 };
	return 0;
}

static int
decompress(struct arena *ar, struct str *bytes, struct err *e)
{
	unsigned long long size = ZSTD_getFrameContentSize(bytes->ptr, bytes->len);

	if (size > FRAME_SIZE_MAX >> LIMIT_SHIFT)
		return err_set(e, "a compressed message is malformed or too large");
	char *plain = arena_alloc(ar, (size_t)size);
	if (ZSTD_decompress(plain, (size_t)size, bytes->ptr, bytes->len) != size)
		return err_set(e, "a compressed message is damaged");
	*bytes = (struct str){ plain, (size_t)size };
	return 0;
}

int
frame_read_body(struct arena *ar, struct frame_header header, const char *bytes,
    struct message *message, struct err *e)
{
	struct arena *scratch = arena_new();
	struct str plain = { bytes, header.size };

	*message = (struct message){ .type = header.type };
	if (!header.compressed || decompress(scratch, &plain, e) == 0)
		message->body = codec_decode(ar, plain, e);
	arena_free(scratch);
	return message->body != NULL ? 0 : -1;
}

struct value *
message_outcome(const struct message *message, struct err *e)
{
	if (message->type == MESSAGE_RETURN)
		return message->body;
	if (message->type == MESSAGE_ERROR && message->body->kind == VALUE_STR)
		return err_null(e, "%s", message->body->str.ptr);
	return err_null(e, "the other side sent message %d out of turn", message->type);
}
