/*
 * A detached job is a session of its own, with its own janitor, run directory and lock. A file
 * stands in for its master.
 */
#ifndef THINCTL_THIN_JOBS_DETACH_H
#define THINCTL_THIN_JOBS_DETACH_H

#include "data/value.h"
#include "thin/agent.h"

/* Returns the job's ID once it runs, or a list of the reasons why it does not. */
struct value *job_detach(struct task *, struct value *call);

#endif
