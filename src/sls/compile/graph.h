/* The states and their requisites as a graph, in Graphviz's DOT language. */
#ifndef THINCTL_SLS_COMPILE_GRAPH_H
#define THINCTL_SLS_COMPILE_GRAPH_H

#include "base/arena.h"
#include "data/value.h"
#include "sls/compile/high.h"

/* Returns the text. A requisite that matches no state adds a line to `errors`. */
struct value *graph_as_dot(struct arena *, struct lows, struct value *errors) NONNULL_RESULT;

#endif
