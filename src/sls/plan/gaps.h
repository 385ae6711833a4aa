/* For state.check: what runs each state, and what would serve where nothing does. */
#ifndef THINCTL_SLS_PLAN_GAPS_H
#define THINCTL_SLS_PLAN_GAPS_H

#include "base/arena.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/host/host.h"

/*
 * Adds these to a report that has its `errors` and `warnings`:
 *
 *	native		a line for each state that needs no Python
 *	python		a line for each that does, which says whose
 *	missing		by the name of a state or function: its `count`, and what `would_serve`
 */
void gaps_report(struct sls_host *, struct arena *, const struct lows *, struct value *report);

#endif
