/*
 * What the master knows of the agent's states and execution functions: their argument tables,
 * without their code or their help. The build copies them from the agent.
 */
#ifndef THINCTL_SLS_SIGNATURES_SIGNATURES_H
#define THINCTL_SLS_SIGNATURES_SIGNATURES_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/macros.h"
#include "base/spell.h"
#include "data/args.h"
#include "data/value.h"

/*
 * NULL if the agent has no such state or function. args_bind() checks arguments against such a
 * signature as the agent would, but what it returns has no use.
 */
const struct signature *signature_of_state(const char *name);
const struct signature *signature_of_function(const char *name);
/* The same for a state's low data. An unknown state gets a signature without any argument. */
const struct signature *signature_of_low(struct arena *, const struct value *low) NONNULL_RESULT;
/* Whether the name of any function starts like this. */
bool signatures_have_prefix(const char *prefix);

void signatures_consider_states(struct spelling *);
void signatures_consider_functions(struct spelling *);

/*
 * Has the values of the arguments with ROLE_SECRET masked, and the password in the URL of one with
 * ROLE_SERVER. Any of the three may be NULL.
 */
void signature_note_secrets(
    const struct signature *, const struct value *positional, const struct value *keywords);

#endif
