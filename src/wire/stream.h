/*
 * A non-blocking connection, for a process that serves several. Frames are queued and received
 * whole, so a heartbeat or a stop message can be sent between any two frames.
 */
#ifndef THINCTL_WIRE_STREAM_H
#define THINCTL_WIRE_STREAM_H

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/value.h"
#include "wire/frame.h"

/* How many entries stream_watch() fills. */
#define STREAM_FDS 2

struct queue {
	char *ptr; /* from malloc(), which leaves the pages untouched until bytes arrive */
	size_t start;
	size_t end;
	size_t capacity;
};

struct stream {
	int in; /* the caller still owns both descriptors, which may be one socket */
	int out;
	struct queue inbox;
	struct queue outbox;
	bool ended; /* nothing more will arrive */
	bool refused; /* nothing more can be sent */
	int64_t heard; /* when bytes last arrived, or were left unread for lack of room */
	int64_t spoke;
	frame_compressor *compress;
};

/* Heartbeats are sent twice per interval. After `count` silent intervals the link is dead. */
struct liveness {
	double interval; /* seconds; 0 for no limit */
	int64_t count;
};

/* Makes the descriptors non-blocking. */
struct stream stream_new(int in, int out);
void stream_free(struct stream *);

void stream_watch(const struct stream *, struct pollfd fds[STREAM_FDS]);
/* Reads and writes what poll() has found possible. */
void stream_pump(struct stream *, const struct pollfd fds[STREAM_FDS]);
/* Reads once, even if the inbox is full. Returns whether any bytes arrived. */
bool stream_fill(struct stream *);

/* The slice is valid until the next read. */
struct str stream_unread(const struct stream *);
void stream_consume(struct stream *, size_t size);
/* Returns 1 if the next frame has arrived whole, 0 if not, or -1. */
int stream_peek(const struct stream *, struct frame_header *, struct err *);
/* Like stream_peek(), but also takes the frame out of the inbox and decodes it. */
int stream_receive(struct stream *, struct arena *, struct message *, struct err *);

/* Queues bytes for stream_pump() to write later. */
void stream_queue(struct stream *, struct str);
/* These write what they can at once, and queue the rest. */
void stream_write(struct stream *, struct str);
int stream_send(struct stream *, enum message_type, const struct value *body, struct err *);
size_t stream_unsent(const struct stream *);
/* Whether so much is unsent that the sender should wait. */
bool stream_is_full(const struct stream *);

/* Sends `beat` if a heartbeat is due. Returns the time at which to call this again. */
int64_t stream_keep_alive(struct stream *, struct liveness, struct str beat);
bool stream_is_silent(const struct stream *, struct liveness);
/* A whole MESSAGE_BEAT. */
#define STREAM_BEAT STR("\0\0\0\1\10\0n")

#endif
