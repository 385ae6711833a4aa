/* The results so far, as Python's __running__ has them. */
#ifndef THINCTL_THIN_RUNNER_RUNNING_H
#define THINCTL_THIN_RUNNER_RUNNING_H

#include "base/arena.h"
#include "data/value.h"

/* Adds the entry that the master will make of this report. The arena is that of `results`. */
void running_add(
    struct arena *, struct value *results, const struct value *low, const struct value *report);

#endif
