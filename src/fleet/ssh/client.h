/* What the ssh program tells about itself, without connecting anywhere. */
#ifndef THINCTL_FLEET_SSH_CLIENT_H
#define THINCTL_FLEET_SSH_CLIENT_H

#include "base/arena.h"
#include "base/err.h"
#include "base/words.h"

/*
 * The values that a keyword of ssh_config, in lower case, has for this command and host. The list
 * is empty if ssh does not tell.
 */
struct words client_setting(
    struct arena *, const char *const *command, const char *host, const char *keyword);
/* The key files that the command would try, as its configuration spells them. */
struct words client_key_files(struct arena *, const char *const *command, const char *host);
/* Fails unless this ssh marks the prompts that come from a server. */
int client_check_prompts(struct arena *, const char *program, struct err *);

#endif
