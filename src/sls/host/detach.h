/* --async: a call that the agent takes over, with all that it would otherwise ask for later. */
#ifndef THINCTL_SLS_HOST_DETACH_H
#define THINCTL_SLS_HOST_DETACH_H

#include "base/err.h"
#include "data/value.h"
#include "sls/host/function.h"

/*
 * `request` is a plan's or a function's. Returns the job's ID. If the call cannot be detached, it
 * returns a list of the reasons and sets the call's retcode.
 */
struct value *detach_call(struct sls_call *, struct value *request);
/* Ends such a list with advice, and returns it. */
struct value *detach_refusal(struct value *reasons);

#endif
