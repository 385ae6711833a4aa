/* From the requisites that states name to the numbers of the states that they mean. */
#ifndef THINCTL_SLS_COMPILE_REQUISITES_H
#define THINCTL_SLS_COMPILE_REQUISITES_H

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"
#include "sls/compile/high.h"

/* Those that the agent acts on, in the order in which it runs them. */
#define REQUISITES_FORWARD \
	"require require_any watch watch_any prereq onfail onfail_any onfail_all onchanges " \
	"onchanges_any prerequired listen"
/* Those that the compiler turns into others. */
#define REQUISITES_REVERSED \
	"require_in watch_in onfail_in onchanges_in prereq_in listen_in use use_in"

/*
 * Gives each state's entry of the plan `requisites`, a dict from kinds to the required states, and
 * `missing` if one of them matches nothing. The states are a list of spans of state numbers:
 * first, last, first, last and so on.
 */
void requisites_resolve(struct arena *, const struct lows *, struct value *entries);
/* A copy of a state's low data without the requisites and `order`, which the agent never reads. */
struct value *requisites_left_out(struct arena *, const struct value *low) NONNULL_RESULT;

#endif
