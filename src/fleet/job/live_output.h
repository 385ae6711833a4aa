/*
 * --stream in a worker: it takes commands' output in pieces of any size, and passes it on to the
 * parent as whole lines, with secrets masked.
 */
#ifndef THINCTL_FLEET_JOB_LIVE_OUTPUT_H
#define THINCTL_FLEET_JOB_LIVE_OUTPUT_H

#include "fleet/session/worker.h"
#include "wire/result.h"

struct live_output {
	struct worker *worker;
	struct flow *flows; /* the outputs that have not ended */
	size_t count;
};

/* An empty piece ends its output. */
void live_output_add(struct live_output *, const struct command_output *);
/* Drops what is left of outputs that were cut off, since it may be the start of a secret. */
void live_output_free(struct live_output *);

#endif
