/*
 * The target chroot:DIR is an image. The kernel, the mounts and the firewall that a state would see
 * there are the master's. The image cannot change them, and they must not pass for its own.
 */
#ifndef THINCTL_STATES_LIB_IMAGE_H
#define THINCTL_STATES_LIB_IMAGE_H

#include <stdbool.h>

#include "thin/agent.h"
#include "thin/state.h"

bool in_image(const struct task *);
/* Fails in an image. `action` completes "an image cannot". */
int image_refuse(const struct task *, const char *action);
/* In an image, says that the state holds only from the boot on. Returns whether it is one. */
bool image_note(struct state *);

#endif
