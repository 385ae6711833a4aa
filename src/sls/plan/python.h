/* The states of a plan that need a tree's own Python. */
#ifndef THINCTL_SLS_PLAN_PYTHON_H
#define THINCTL_SLS_PLAN_PYTHON_H

#include <stdbool.h>

#include "base/macros.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/host/host.h"

/*
 * What the tree's Python claims of a state's function and of those that the state calls. It is a
 * dict from their names to their kinds, and empty for a native state.
 */
struct value *plan_python_used(struct sls_host *, const struct value *low) NONNULL_RESULT;
/*
 * Marks the plan's entry if Python may define the state, and grants what its Python names. Returns
 * whether the tree claims the state, which thinctl's own tables then say nothing about.
 */
bool plan_python_add(struct sls_host *, struct value *entry, struct value *files);
/* On a host without Python, sets the reason of each state that would need it at its turn. */
void plan_python_refuse(struct sls_host *, const struct lows *, struct value *reasons);
/* Why the state's Python cannot run in a detached job, or NULL. */
const char *plan_python_need(struct sls_host *, const struct value *low);
/*
 * Asks the host whether the tree's Python has what the state calls. Returns why not, or NULL.
 * `is_final` is false if a file has not loaded, which an earlier state may mend.
 */
const char *plan_python_absence(struct sls_host *, const struct value *low, bool *is_final);

#endif
