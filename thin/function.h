/* Execution functions that run on the host. A table of them ends with a row of zeros. */
#ifndef THINCTL_THIN_FUNCTION_H
#define THINCTL_THIN_FUNCTION_H

#include "base/arena.h"
#include "base/macros.h"
#include "data/args.h"
#include "data/value.h"
#include "thin/agent.h"

struct function_def {
	struct signature signature;
	/* Returns NULL, with the task's error set, if it fails. */
	struct value *(*run)(struct task *, const void *args);
};

/* NULL if the agent has no such function. */
const struct function_def *function_find(const char *name);
/* What args_names() gives for a function of the agent's or the master's; None if neither has it. */
struct value *function_native_parameters(struct task *, const char *name);
/* The same, but a function of the tree's own Python comes first. */
struct value *function_parameters(struct task *, const char *name);
/* Whether one of the three has it. Returns 1, 0 or -1. */
int function_exists(struct task *, const char *name);
/*
 * Calls a function of the agent's, or else of the master's. Either argument may be NULL. The callee
 * can ask the master only what the caller's own signature allows.
 */
struct value *function_call(
    struct task *, const char *name, struct value *positional, struct value *keywords);
/* The same for a function that the user named, which goes by its own signature. */
struct value *function_call_native(
    struct task *, const char *name, struct value *positional, struct value *keywords);
/* The same, but a function of the tree's own Python comes first. */
struct value *function_call_named(
    struct task *, const char *name, struct value *positional, struct value *keywords);
/* The names of the agent's functions. */
struct value *function_names(struct arena *) NONNULL_RESULT;

#endif
