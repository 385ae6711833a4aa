/* Commands that run below another root directory. */
#ifndef THINCTL_STATES_LIB_CHROOT_H
#define THINCTL_STATES_LIB_CHROOT_H

#include "base/words.h"
#include "states/lib/command.h"
#include "thin/agent.h"

/*
 * Adds the words that run the command there, with /dev, /proc, /sys and its `binds` mounted. The
 * mounts are in a namespace of their own, so they end with the command, however that ends.
 */
int chroot_add_command(struct task *, const struct command *, struct words *argv);

#endif
