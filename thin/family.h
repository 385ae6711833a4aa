/* A family of modules: its tables of states and of execution functions. */
#ifndef THINCTL_THIN_FAMILY_H
#define THINCTL_THIN_FAMILY_H

#include "thin/function.h"
#include "thin/state.h"

struct family {
	/* Each list ends with NULL, or is NULL. */
	const struct state_def *const *states;
	const struct function_def *const *functions;
};

/* Every family that the agent is built with, ended by NULL. It is in states/families.c. */
extern const struct family *const agent_families[];

#endif
