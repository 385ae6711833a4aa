/* The summary over all hosts with which state.check ends. */
#ifndef THINCTL_CLI_OUTPUT_CHECK_SUMMARY_H
#define THINCTL_CLI_OUTPUT_CHECK_SUMMARY_H

#include <stddef.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/macros.h"
#include "data/value.h"

struct check_summary {
	struct arena *arena;
	size_t hosts;
	size_t unchecked; /* hosts that have sent no report */
	size_t partial; /* hosts of which something could not be checked without a login */
	size_t states;
	size_t native;
	size_t python;
	struct value *missing; /* as in sls/plan/gaps.h, and with the number of `hosts` */
};

struct check_summary *check_summary_new(struct arena *) NONNULL_RESULT;
void check_summary_count(struct check_summary *, const struct value *report);
void check_summary_show(struct buf *, const struct check_summary *);
/* One host's report without its lists of states, so that hosts with equal findings are alike. */
struct value *check_summary_findings(struct arena *, struct value *report) NONNULL_RESULT;

#endif
