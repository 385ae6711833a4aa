/*
 * What the master keeps of each host between runs: a file DIR/KIND/SHA256(ID), of mode 0600, with
 * the wire's encoding of {version, id, time, data}. Of several runs at once, the last one wins.
 */
#ifndef THINCTL_FLEET_JOB_KEPT_H
#define THINCTL_FLEET_JOB_KEPT_H

#include <stdint.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"

struct kept {
	struct value *data;
	int64_t time; /* when it was written, in seconds since 1970 */
};

/* `data` must hold no secret. */
int kept_write(const char *dir, const char *kind, const char *id, struct value *data, struct err *);
/* Returns 1, 0 if nothing is kept, or -1. */
int kept_read(
    struct arena *, const char *dir, const char *kind, const char *id, struct kept *, struct err *);
/* Such as "3 hours". */
const char *kept_age(struct arena *, int64_t time) NONNULL_RESULT;

#endif
