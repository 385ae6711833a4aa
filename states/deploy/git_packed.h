/* Serves git the repositories that a bundle has brought along, in place of their servers. */
#ifndef THINCTL_STATES_DEPLOY_GIT_PACKED_H
#define THINCTL_STATES_DEPLOY_GIT_PACKED_H

#include "states/deploy/git.h"

/*
 * If `subcommand` reads from the remote and the bundle has that, gives the struct a new command
 * that leads git there, and returns 1. A checkout still records the real URL. Otherwise 0, or -1.
 */
int git_packed_offer(struct git *, const char *subcommand);
/* The same for `git submodule update`, with the submodules that are set up. Returns 0 or -1. */
int git_packed_offer_submodules(struct git *);

#endif
