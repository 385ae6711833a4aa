/*
 * The files from which a login gets variables. A run has one login, so what a state writes to them
 * would otherwise show only in the next run.
 */
#ifndef THINCTL_THIN_ENVIRONMENT_H
#define THINCTL_THIN_ENVIRONMENT_H

#include "base/words.h"
#include "thin/accounts.h"
#include "thin/agent.h"

/* A copy of the agent's variables, updated by what has changed in those files since the login. */
struct words environment_current(struct task *);
/* For running as another user: removes the variables that the agent's user's file has set. */
void environment_drop_agents(struct task *, struct words *env);
/* Adds what that user's own file sets. It overrides only values from the system's files. */
void environment_add_own(struct task *, const struct user *, struct words *env);

#endif
