/* Finds mistakes in one state by comparing it with the agent's tables. It needs no host. */
#ifndef THINCTL_SLS_PLAN_TYPOS_H
#define THINCTL_SLS_PLAN_TYPOS_H

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"

/* Fails, with the likely spelling, if there is no such state function. */
int typos_check_state(struct arena *, const struct value *low, struct err *);
/*
 * Also fails if the agent would not accept the arguments, or if one of them names an execution
 * function that does not exist.
 */
int typos_check_all(struct arena *, const struct value *low, struct err *);
/* A warning for each argument that the function lets pass and that looks like a typo. */
struct value *typos_in_arguments(struct arena *, const struct value *low) NONNULL_RESULT;
/* The same, and a warning for every other argument that has no effect. */
struct value *typos_and_unused_arguments(struct arena *, const struct value *low) NONNULL_RESULT;

#endif
