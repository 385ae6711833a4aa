/*
 * What the host makes of a secret is a secret too, but only the side that masks knows the secrets:
 * the master, or the agent of a detached job. So that side is told what was made of what.
 */
#ifndef THINCTL_THIN_DERIVATION_H
#define THINCTL_THIN_DERIVATION_H

#include "data/value.h"
#include "thin/agent.h"

/* For a value that a state's result may show. */
void derivation_report(struct task *, struct value *made, struct value *input);
/* Reports what a function has made of its arguments, and returns that `result`, even if NULL. */
struct value *derivation_of_call(struct task *, const char *name, struct value *result,
    struct value *positional, struct value *keywords);
/* function_call_named() for a call whose result a state shows or uses. No argument is NULL. */
struct value *derivation_call(
    struct task *, const char *name, struct value *positional, struct value *keywords);

#endif
