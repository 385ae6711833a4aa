/* What systemd and OpenRC share with System V: scripts in /etc/init.d. */
#ifndef THINCTL_STATES_SERVICE_SYSV_H
#define THINCTL_STATES_SERVICE_SYSV_H

#include "base/macros.h"
#include "data/value.h"
#include "states/service/manager.h"

/* The scripts' names, as a set. */
struct value *sysv_scripts(const struct service *) NONNULL_RESULT;
/* Whether the service has a script, and whether a link starts it in this runlevel: 1 or 0. */
int sysv_available(const struct service *);
int sysv_enabled(const struct service *);

#endif
