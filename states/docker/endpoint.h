/*
 * A container's connections to networks. A set of them is a dict from each network's name to the
 * endpoint's settings, in the API's form.
 */
#ifndef THINCTL_STATES_DOCKER_ENDPOINT_H
#define THINCTL_STATES_DOCKER_ENDPOINT_H

#include "data/value.h"
#include "thin/agent.h"

/* One endpoint's settings from Salt's, such as ipv4_address. */
struct value *docker_endpoint_convert(struct task *, struct value *settings);
/* A set from the argument `networks`. */
struct value *docker_endpoints_convert(struct task *, struct value *networks);
/* The set that a container has. */
struct value *docker_endpoints_of(struct arena *, const struct value *container);
/* {old, new} for each network that the container must join, leave or join anew. */
struct value *docker_endpoints_compare(
    struct arena *, const struct value *container, const struct value *wanted);
/* Makes those changes. One that fails is undone, and it and the later ones leave `differences`. */
int docker_endpoints_change(struct task *, const char *container, struct value *differences);

/* `settings` may be NULL. */
int docker_connect(
    struct task *, const char *container, const char *network, struct value *settings);
int docker_disconnect(struct task *, const char *container, const char *network);

#endif
