/*
 * A state's inputs are the paths in the file roots that the master tried while it made the state's
 * entry in the plan: sources, templates and their imports, found or not. An earlier state may
 * change one, and then the entry is out of date. They are kept as a dict from paths to
 * file_version().
 */
#ifndef THINCTL_SLS_PLAN_INPUTS_H
#define THINCTL_SLS_PLAN_INPUTS_H

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"
#include "sls/host/host.h"

void inputs_start(struct sls_host *);
/* Returns the paths tried since inputs_start(). The dict `versions` is a cache for one plan. */
struct value *inputs_finish(struct sls_host *, struct value *versions) NONNULL_RESULT;
/*
 * The inputs of each state of the running plan, for a host whose kernel has this boot ID. Only one
 * on the master's own kernel is told paths on the master, and any other gets None.
 */
struct value *inputs_for_host(
    const struct sls_host *, struct arena *, struct str kernel) NONNULL_RESULT;
/* The first of a state's input files that has changed, or NULL. */
const char *inputs_changed_file(struct arena *, const struct value *inputs);

#endif
