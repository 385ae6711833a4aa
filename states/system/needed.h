/* Whether the system wants a reboot. */
#ifndef THINCTL_STATES_SYSTEM_NEEDED_H
#define THINCTL_STATES_SYSTEM_NEEDED_H

#include "thin/agent.h"

/* Returns why, as words that can follow "since"; "" if it does not; or NULL if it cannot tell. */
const char *reboot_needed(struct task *);

#endif
