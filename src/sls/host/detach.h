/* --async: a call that the agent takes over, with all that it would otherwise ask for later. */
#ifndef THINCTL_SLS_HOST_DETACH_H
#define THINCTL_SLS_HOST_DETACH_H

#include "base/err.h"
#include "data/value.h"
#include "sls/host/function.h"

/* `request` is a plan's or a function's. Returns the job's ID, or a list of reasons with a retcode.
 */
struct value *detach_call(struct sls_call *, struct value *request);

#endif
