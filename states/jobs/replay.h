/* Reads a detached job's status and result from its file. */
#ifndef THINCTL_STATES_JOBS_REPLAY_H
#define THINCTL_STATES_JOBS_REPLAY_H

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"

/* Its first frame, or NULL if that is not whole or is of a later version. */
struct value *replay_header(struct arena *, int fd);
/*
 * Reads the rest. Returns `function`, `status`, `started`, and what there is of `ended`, `return`,
 * `unfinished`, `warnings` and `error`.
 */
struct value *replay_job(struct arena *, int fd, const struct value *header, struct err *);

#endif
