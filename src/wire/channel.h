/* Sends and receives frames on blocking descriptors, for a process with only one connection. */
#ifndef THINCTL_WIRE_CHANNEL_H
#define THINCTL_WIRE_CHANNEL_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"
#include "wire/frame.h"

struct channel {
	int in;
	int out;
	/* Set once the frame boundaries may have been lost. Every later call fails. */
	bool broken;
};

int channel_send(struct channel *, enum message_type, const struct value *body, struct err *);
/* Ends a call or an ask with `result`, or with the error if that is NULL. */
int channel_reply(struct channel *, const struct value *result, struct err *);
/* Returns 1 for a message, 0 if the stream ended between two of them, or -1. */
int channel_receive(struct channel *, struct arena *, struct message *, struct err *);
/* As channel_receive(), but the end of the stream is an error. */
int channel_expect(struct channel *, struct arena *, struct message *, struct err *);
/* Like message_outcome(), but an unexpected message also marks the channel as broken. */
struct value *channel_outcome(struct channel *, const struct message *, struct err *);

#endif
