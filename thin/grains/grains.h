/* Facts about the target. */
#ifndef THINCTL_THIN_GRAINS_GRAINS_H
#define THINCTL_THIN_GRAINS_GRAINS_H

#include "base/macros.h"
#include "data/value.h"
#include "thin/agent.h"

/*
 * Collects the quick grains into the agent. Returns the message for the master: `grains`, and in
 * `slow_grains` the names of those that were left out.
 */
struct value *grains_refresh(struct task *) NONNULL_RESULT;
/* The grains that need a program or the network. */
struct value *grains_collect_slow(struct task *) NONNULL_RESULT;

/* os.c: the distribution. */
void grains_add_os(struct task *, struct value *grains);

#endif
