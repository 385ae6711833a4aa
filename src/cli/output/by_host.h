/* An orchestration's results, rearranged for the outputters that compare hosts. */
#ifndef THINCTL_CLI_OUTPUT_BY_HOST_H
#define THINCTL_CLI_OUTPUT_BY_HOST_H

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"

/*
 * A dict from IDs to state runs. A host's has what every step did there, with the step's ID in
 * front of each state's. The master's has its own states, and the steps that failed or reached no
 * host.
 */
struct value *by_host(
    struct arena *, const char *master, const struct value *results) NONNULL_RESULT;

#endif
