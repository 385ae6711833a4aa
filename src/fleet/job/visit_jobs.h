/* Carries out a visit's jobs, of which one login may serve several. */
#ifndef THINCTL_FLEET_JOB_VISIT_JOBS_H
#define THINCTL_FLEET_JOB_VISIT_JOBS_H

#include "base/err.h"
#include "data/value.h"
#include "fleet/job/result.h"
#include "fleet/job/visit_context.h"

/* In the open session. Returns the last job's result, unless the parent has got that already. */
struct job_result visit_do_jobs(struct visit *);
/* Calls the job's function, with or without a session. */
struct job_result visit_call(struct visit *);
/* For a value that is NULL after an error, and None if the host is not selected. */
struct job_result visit_internal_result(struct visit *, struct value *, const struct err *);
/* `matches` is what target_match() has returned. */
struct job_result visit_selection_result(struct visit *, int matches, struct err *);

#endif
