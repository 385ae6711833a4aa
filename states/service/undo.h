/* Changes to a service that a rollback can undo. States and functions make them through these. */
#ifndef THINCTL_STATES_SERVICE_UNDO_H
#define THINCTL_STATES_SERVICE_UNDO_H

#include <stdbool.h>

#include "states/service/manager.h"

/* `signature` is as for service_running(). */
int service_control(const struct service *, const char *action, const char *signature);
int service_set_enabled(const struct service *, bool on);
int service_set_masked(const struct service *, bool runtime, bool on);

#endif
