/*
 * What file.accumulated has gathered so far. It is in the agent's memory under "accumulators", as
 * {file: {accumulator: [lines]}}, where file.managed finds it too.
 */
#ifndef THINCTL_STATES_EDIT_ACCUMULATED_H
#define THINCTL_STATES_EDIT_ACCUMULATED_H

#include "base/macros.h"
#include "data/value.h"
#include "thin/state.h"

/* The lines for a file, from the accumulators that name this state, or else from all of them. */
struct value *accumulated_lines(struct state *, const char *file) NONNULL_RESULT;

#endif
