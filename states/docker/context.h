/* Packs the folder from which an image is built. */
#ifndef THINCTL_STATES_DOCKER_CONTEXT_H
#define THINCTL_STATES_DOCKER_CONTEXT_H

#include "thin/agent.h"

/* Writes a new tar archive of `dir`, without what its .dockerignore names. */
int docker_pack_context(
    struct task *, const char *dir, const char *dockerfile, const char *archive);

#endif
