/* The environment that a user has after logging in, which is what Salt's `runas` gives. */
#ifndef THINCTL_STATES_LIB_LOGIN_H
#define THINCTL_STATES_LIB_LOGIN_H

#include "base/words.h"
#include "thin/accounts.h"
#include "thin/agent.h"

/*
 * Adds it to `env`, as the profile files of `shell` leave it. Where no login is possible, as for an
 * agent that is not root, only the variables that describe the account are set.
 */
void login_environment(struct task *, const struct user *, const char *shell, struct words *env);

#endif
