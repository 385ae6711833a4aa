/* Gives git a password in a way that shows in no argument and is stored in no file. */
#ifndef THINCTL_BASE_GIT_LOGIN_H
#define THINCTL_BASE_GIT_LOGIN_H

#include "base/err.h"
#include "base/str.h"
#include "base/words.h"

/* Adds to git's options and environment, so that the server of `url` gets these, and no other. */
int git_login_offer(struct words *command, struct words *env, const char *url, struct str user,
    struct str password, struct err *);

#endif
