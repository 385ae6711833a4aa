/* Those of Salt's runners that thinctl has, for salt.runner and saltutil.runner. */
#ifndef THINCTL_SLS_ORCHESTRATE_RUNNERS_H
#define THINCTL_SLS_ORCHESTRATE_RUNNERS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/err.h"
#include "data/low.h"
#include "data/value.h"
#include "sls/host/function.h"

/* Fails for a runner that thinctl lacks. */
int runner_check_name(const char *name, struct err *);
/*
 * Checks the call, and makes the order for it, or NULL if it needs none. A nested orchestration
 * gets `env` and `test`.
 */
int runner_order(struct arena *, const struct low_call *, const char *env, bool test,
    struct value **order, struct err *);
/* What the runner returns, given its order's answer or NULL. A failure sets the retcode. */
struct value *runner_return(struct sls_call *, const struct low_call *, const struct value *answer);

/* Gives any order to the fleet, with the secrets that it holds. Returns its number, or -1. */
int64_t runner_start(struct sls_host *, struct arena *, struct value *order, struct err *);

#endif
