/* How the external pillar stack merges a file into the stack. The key `__` chooses a strategy. */
#ifndef THINCTL_SLS_PILLAR_STACK_MERGE_H
#define THINCTL_SLS_PILLAR_STACK_MERGE_H

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"

/* Returns the merged value. It may change, and share parts of, both that it is given. */
struct value *stack_merge(struct arena *, struct value *stack, struct value *more, struct err *);

#endif
