/* Pulls images, with the logins that Docker's own client keeps in ~/.docker/config.json. */
#ifndef THINCTL_STATES_DOCKER_REGISTRY_H
#define THINCTL_STATES_DOCKER_REGISTRY_H

#include "data/value.h"
#include "thin/agent.h"
#include "thin/state.h"

int docker_pull(struct task *, const char *image, double patience);
/* Describes an image, after pulling it if it is missing. A dry run then gets None. */
struct value *docker_provide_image(struct state *, const char *image, double patience);
/* The header that gives a build every login, for the images that it starts from. */
const char *docker_build_logins(struct task *);

#endif
