/* The janitor's last act in a session that asks for a reboot, once it has cleaned up. */
#ifndef THINCTL_THIN_JANITOR_RESTART_H
#define THINCTL_THIN_JANITOR_RESTART_H

#include "base/err.h"
#include "thin/agent.h"

/* Tells the system to reboot. It fails only if the system has refused. */
int restart_system(const struct agent *, struct err *);

#endif
