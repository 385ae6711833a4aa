/*
 * A connection that never blocks, for a process that tends several. Frames are queued and taken
 * whole, so that a heartbeat or a stop can be put between any two.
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
	struct arena *arena;
	char *ptr;
	size_t start;
	size_t end;
	size_t capacity;
};

struct stream {
	int in; /* both stay the caller's, and may be one socket */
	int out;
	struct queue inbox;
	struct queue outbox;
	bool ended; /* nothing more will arrive */
	bool refused; /* nothing more can be sent */
	int64_t heard; /* when bytes last arrived, or had to be left waiting */
	int64_t spoke;
	frame_compressor *compress;
};

/* A heartbeat goes out twice an interval, and `count` silent intervals mean a dead link. */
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
/* Reads what is waiting, however much is unread. Returns whether there was any. */
bool stream_fill(struct stream *);

/* The slice is valid until the next read. */
struct str stream_unread(const struct stream *);
void stream_consume(struct stream *, size_t size);
/* Returns 1 if the next frame has arrived whole, 0 if not, or -1. */
int stream_peek(const struct stream *, struct frame_header *, struct err *);
/* The same, and takes it. */
int stream_receive(struct stream *, struct arena *, struct message *, struct err *);

/* Leaves the writing to stream_pump(). */
void stream_queue(struct stream *, struct str);
/* These queue all, and write what they can. */
void stream_write(struct stream *, struct str);
int stream_send(struct stream *, enum message_type, const struct value *body, struct err *);
size_t stream_unsent(const struct stream *);
/* Whether so much is unsent that the sender should wait. */
bool stream_is_full(const struct stream *);

/* Queues `beat` if one is due. Returns when to call it again. */
int64_t stream_keep_alive(struct stream *, struct liveness, struct str beat);
bool stream_is_silent(const struct stream *, struct liveness);
/* A whole MESSAGE_BEAT. */
#define STREAM_BEAT STR("\0\0\0\1\10\0n")

#endif
