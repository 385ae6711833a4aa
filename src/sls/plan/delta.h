/*
 * Sends a granted file to a host that has an older one, by finding the host's blocks in it (see
 * wire/blocks.h). Whatever the host asks, the work is in step with the file's size, and the memory
 * with the limits on blocks.
 */
#ifndef THINCTL_SLS_PLAN_DELTA_H
#define THINCTL_SLS_PLAN_DELTA_H

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "data/value.h"
#include "sls/files/grant.h"

/* Answers the question `delta`, which docs/protocol.md describes. */
struct value *delta_serve(
    struct grants *, struct arena *, const struct value *question, struct sink, struct err *);

#endif
