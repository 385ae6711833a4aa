/* state.check: all that would go wrong in a run, as far as it can be told without one. */
#ifndef THINCTL_SLS_CHECK_H
#define THINCTL_SLS_CHECK_H

#include "base/macros.h"
#include "data/value.h"
#include "sls/function.h"
#include "sls/high.h"

/* Takes high data that has been loaded, with or without errors. Sets the call's retcode for errors.
 */
struct value *check_high(struct sls_call *, struct high *);

#endif
