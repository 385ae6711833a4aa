/* What a job could not do without the master. In doubt, it is taken to need it. */
#ifndef THINCTL_THIN_JOBS_NEEDS_H
#define THINCTL_THIN_JOBS_NEEDS_H

#include "base/macros.h"
#include "data/value.h"
#include "thin/agent.h"

/* A line for each state of a call's plan, or for its function, that would. */
struct value *needs_of_call(struct task *, const struct value *call) NONNULL_RESULT;

#endif
