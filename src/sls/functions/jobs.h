/*
 * jobs.lookup has two steps. The function itself only reads the detached job's result. Its caller
 * removes that from the host once it is safely printed or recorded.
 */
#ifndef THINCTL_SLS_FUNCTIONS_JOBS_H
#define THINCTL_SLS_FUNCTIONS_JOBS_H

#include <stdbool.h>

#include "data/value.h"
#include "sls/host/function.h"

/* Whether `function` is jobs.lookup, and has returned a job that has ended. */
bool jobs_can_collect(const char *function, const struct value *returned);
/* Removes the job from the host. The arguments are those that jobs.lookup had. */
int jobs_collect(struct sls_call *, struct value *positional, struct value *keywords);

#endif
