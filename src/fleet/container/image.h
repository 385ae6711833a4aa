/* What an image gets for the time of a run: /proc, /sys, /dev, /run, and a ban on services. */
#ifndef THINCTL_FLEET_CONTAINER_IMAGE_H
#define THINCTL_FLEET_CONTAINER_IMAGE_H

#include "base/arena.h"
#include "base/err.h"

struct image {
	struct arena *arena;
	int root; /* open, with a lock that all runs in this image share */
};

/* Makes `dir` the root, and mounts there. The process must have a mount namespace of its own. */
int image_enter(struct image *, const char *dir, struct err *);
/* Removes what was put into the image itself, unless another run still needs it. */
int image_leave(struct image *, struct err *);

#endif
