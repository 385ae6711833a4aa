/* The passes of a job whose dry run is to be approved, or has been. fleet/review/review.h has why.
 */
#ifndef THINCTL_FLEET_JOB_REVIEWED_H
#define THINCTL_FLEET_JOB_REVIEWED_H

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/job/result.h"
#include "fleet/session/session.h"

/* How to go through a job once, in an open session. */
struct pass {
	struct session *session;
	/* Gives the session a `host` that knows nothing of earlier passes. */
	int (*begin)(void *context, const struct job *, struct err *);
	struct job_result (*work)(void *context);
	void *context;
};

struct job_result reviewed_run(struct arena *, const struct job *, struct pass);

/* For a further job: adds its terms for the host `id` to job_encode_next()'s body. */
void reviewed_encode_next(struct arena *, const struct job *, const char *id, struct value *body);
void reviewed_decode_next(struct job *, const struct value *body);

#endif
