/* Looks containers, images, volumes and networks up by name. */
#ifndef THINCTL_STATES_DOCKER_FIND_H
#define THINCTL_STATES_DOCKER_FIND_H

#include <stdbool.h>

#include "base/arena.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/state.h"

#define DOCKER_SHORT_ID 12

enum docker_kind {
	DOCKER_CONTAINER,
	DOCKER_IMAGE,
	DOCKER_VOLUME,
	DOCKER_NETWORK,
};

/* What Docker knows of a thing, or None if there is no such thing. */
struct value *docker_find(struct task *, enum docker_kind, const char *name);
/* The same, but it is an error if there is none. */
struct value *docker_inspect(struct task *, enum docker_kind, const char *name);
/* Whether a name is an ID, or at least the twelve digits of it that Docker shows. */
bool docker_is_id(const char *name);
/* An image's name with ":latest", unless it has a tag or digest or is an ID. */
const char *docker_image_tagged(struct arena *, const char *image);
/* The name of an item of Docker's list of containers. */
const char *docker_listed_name(const struct value *item);
/* What a state is about: `list` if it gives the argument `plural`, and otherwise its one name. */
struct value *docker_names(
    struct state *, const char *plural, struct value *list, const char *name);

#endif
