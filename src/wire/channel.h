/* Frames over a pair of descriptors. docs/protocol.md says what each message holds. */
#ifndef THINCTL_WIRE_CHANNEL_H
#define THINCTL_WIRE_CHANNEL_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"

#define PROTOCOL_VERSION 1
#define FRAME_HEADER_SIZE 6
#define FRAME_SIZE_MAX (64 * MIB)
#define FRAME_COMPRESSED 1

enum message_type {
	MESSAGE_HELLO = 1, /* agent: its version and grains */
	MESSAGE_CALL, /* master: run a function or a plan */
	MESSAGE_ASK, /* agent, during a call: a file, a template or a function of the master's */
	MESSAGE_STATE, /* agent, during a call: one state's result */
	MESSAGE_DATA, /* master: a piece of a file */
	MESSAGE_RETURN, /* either: the end of a call or an ask, with its value */
	MESSAGE_ERROR, /* either: the end of a call or an ask, with the reason why it failed */
	MESSAGE_TYPE_END,
};

struct message {
	enum message_type type;
	struct value *body;
};

struct channel {
	int in;
	int out;
	/* Set once the stream cannot be trusted to be at a frame's start. All then fails. */
	bool broken;
	/* For non-blocking descriptors: returns when `fd` is ready for `events`. */
	int (*wait)(void *context, int fd, short events, struct err *);
	void *wait_context;
	/* Returns a zstd frame, or nothing. The agent has none, to keep the encoder out of it. */
	struct str (*compress)(struct arena *, struct str);
};

int channel_send(struct channel *, enum message_type, const struct value *body, struct err *);
/* Ends a call or an ask with `result`, or with the error if that is NULL. */
int channel_reply(struct channel *, const struct value *result, struct err *);
/* Returns 1 for a message, 0 if the stream ended between two of them, or -1. */
int channel_receive(struct channel *, struct arena *, struct message *, struct err *);
/* As channel_receive(), but the end of the stream is an error. */
int channel_expect(struct channel *, struct arena *, struct message *, struct err *);
/* The value of a RETURN, or the error of an ERROR. Any other message breaks the channel. */
struct value *channel_outcome(struct channel *, const struct message *, struct err *);

/* Bytes outside any frame, for the shim. A read never takes more than it was asked for. */
int channel_write(struct channel *, struct str, struct err *);
int channel_read(struct channel *, void *out, size_t size, struct err *);

#endif
