/* Messages as bytes. docs/protocol.md says what each one holds. */
#ifndef THINCTL_WIRE_FRAME_H
#define THINCTL_WIRE_FRAME_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"

#define PROTOCOL_VERSION 2
#define FRAME_HEADER_SIZE 6
#define FRAME_SIZE_MAX (64 * MIB)

enum message_type {
	MESSAGE_HELLO = 1, /* agent: its version and grains */
	MESSAGE_CALL, /* master: run a function or a plan */
	MESSAGE_ASK, /* agent, during a call: a file, a template or a function of the master's */
	MESSAGE_STATE, /* agent, during a call: a state's start or its result */
	MESSAGE_DATA, /* master: a piece of a file */
	MESSAGE_RETURN, /* either: the end of a call or an ask, with its value */
	MESSAGE_ERROR, /* either: the end of a call or an ask, with the reason why it failed */
	MESSAGE_BEAT, /* master or janitor: a heartbeat */
	MESSAGE_STOP, /* master, to the janitor: an `enum stop` */
	MESSAGE_NOTE, /* janitor: something for the operator */
	MESSAGE_END, /* janitor: how the session and its clean-up have gone */
	MESSAGE_LOCK, /* master: take the run lock now; janitor: the lock is taken */
	MESSAGE_COMMIT, /* master, to the janitor: keep the run's changes */
	MESSAGE_REBOOT, /* master, after the end: reboot now; janitor: None, or why it could not */
	MESSAGE_TYPE_END,
};

/* How a session is to end. Each overrides those before it. */
enum stop {
	STOP_NONE,
	STOP_GENTLY, /* start no further state */
	STOP_DONE, /* no call is open, and none will come */
	STOP_NOW, /* end everything, but let a package manager finish */
	STOP_BY_FORCE, /* end the package manager too */
};

struct message {
	enum message_type type;
	struct value *body;
};

struct frame_header {
	enum message_type type;
	size_t size; /* of what follows the header */
	bool compressed;
};

/*
 * Returns a zstd frame, or an empty slice. The agent passes no compressor, so it links no encoder.
 */
typedef struct str frame_compressor(struct arena *, struct str);

/* Fills an empty buffer. `compress` may be NULL. */
int frame_build(struct buf *, struct message, frame_compressor *compress, struct err *);
/* Both functions treat the bytes as untrusted. */
int frame_read_header(const char bytes[FRAME_HEADER_SIZE], struct frame_header *, struct err *);
int frame_read_body(
    struct arena *, struct frame_header, const char *bytes, struct message *, struct err *);

/* The value of a RETURN, or the error of an ERROR. Any other message is an error too. */
struct value *message_outcome(const struct message *, struct err *);

#endif
