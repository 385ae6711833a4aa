/* The execution functions that a state's arguments name: in module.run, conditions and slots. */
#ifndef THINCTL_SLS_PLAN_CALLS_H
#define THINCTL_SLS_PLAN_CALLS_H

#include <stddef.h>

#include "base/arena.h"
#include "data/args.h"
#include "data/value.h"

struct named_call {
	const char *function; /* NULL if the name is a slot's result, and so not known yet */
	const struct signature *signature; /* NULL unless the agent has the function */
	struct value *positional; /* may be NULL */
	struct value *given; /* its arguments by name */
};

struct named_calls {
	struct named_call *items;
	size_t len;
	size_t capacity;
};

/* A condition or slot that is malformed is left out. */
struct named_calls calls_of_state(struct arena *, const struct value *low);

#endif
